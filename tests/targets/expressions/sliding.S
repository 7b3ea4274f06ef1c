/* SPDX-License-Identifier: MIT */
/* Each has an emulated instruction, where a probe would be cheaper, just after its start. */

.macro function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro finish name
	push %rbx
	.cfi_adjust_cfa_offset 8
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
function overwrites_arguments
	lea (%rdi,%rsi), %rax
	mov $-1, %dl
	xor %edi, %edi
finish overwrites_arguments

function stores_first
	incq (%rdi)
finish stores_first

function moves_the_stack
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	push %rbp
	.cfi_adjust_cfa_offset 8
	movq $0, 48(%rsp)
	add $32, %rsp
	.cfi_adjust_cfa_offset -32
finish moves_the_stack

function starts_with_endbr64
	endbr64
finish starts_with_endbr64

	.section .note.GNU-stack, "", @progbits
