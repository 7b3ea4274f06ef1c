// SPDX-License-Identifier: MIT
// Returns its argument plus one, from a frame as -fstack-protector makes it. That has an early exit.

	.text
	.globl	starts_with_protector
	.type	starts_with_protector, @function
	.p2align 4
starts_with_protector:
	push	%rbx
	sub	$16, %rsp
	mov	%fs:0x28, %rax
	mov	%rax, 8(%rsp)
	lea	1(%rdi), %rbx
	mov	8(%rsp), %rax
	sub	%fs:0x28, %rax
	jne	1f
	add	$16, %rsp
	mov	%rbx, %rax
	pop	%rbx
	ret
1:	call	__stack_chk_fail@PLT
	.size	starts_with_protector, . - starts_with_protector

	.section .note.GNU-stack, "", @progbits
