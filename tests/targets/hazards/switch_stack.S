/* SPDX-License-Identifier: MIT */
/* void switch_stack(void **save, void *load, long argument) */
	.text
	.globl switch_stack
	.hidden switch_stack
	.type switch_stack, @function
switch_stack:
	.irp saved, rbp, rbx, r12, r13, r14, r15
	push %\saved
	.endr
	mov %rsp, (%rdi)
	mov %rsi, %rsp
	.irp saved, r15, r14, r13, r12, rbx, rbp
	pop %\saved
	.endr
	mov %rdx, %rdi
	ret
	.size switch_stack, . - switch_stack

	.section .note.GNU-stack, "", @progbits
