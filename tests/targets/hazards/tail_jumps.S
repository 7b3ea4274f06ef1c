/* SPDX-License-Identifier: MIT */
/* Each a_* passes its argument on by a jump. a_conditional returns even numbers by itself. */
#include "functions.inc"

function a_direct
	jmp b
end a_direct

function a_conditional
	test $1, %dil
	jnz b
	mov %rdi, %rax
	ret
end a_conditional

function a_indirect
	mov destination(%rip), %rcx
	jmp *%rcx
end a_indirect

function a_plt
	jmp b_in_library@PLT
end a_plt

function a_chain
	push %rbx
	pop %rbx
	jmp a_direct
end a_chain

	.data
destination:
	.quad b
