// SPDX-License-Identifier: MIT
// Functions that return their argument plus one, and differ in how they start.
// Each NAME_site is the first instruction of NAME that the kernel emulates.

	.macro	begin name
	.globl	\name
	.type	\name, @function
	.p2align 4
\name:
	.cfi_startproc
	.endm

	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	// The address goes in a variable, since a label would be a symbol inside the function.
	.macro	site name
.L\name\()_site:
	.pushsection .data
	.globl	\name\()_site
\name\()_site:
	.quad	.L\name\()_site
	.popsection
	.endm

	.macro	framed_body
	push	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	lea	1(%rdi), %rbx
	mov	%rbx, %rax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	ret
	.endm

	.text
begin starts_with_push
	site starts_with_push
	framed_body
end starts_with_push

begin starts_with_endbr64
	endbr64
	site starts_with_endbr64
	framed_body
end starts_with_endbr64

begin starts_with_test
	test	%rdi, %rdi
	site starts_with_test
	je	1f
	lea	1(%rdi), %rax
	ret
1:	mov	$1, %eax
	ret
end starts_with_test

// The push is out of reach: by then the stack pointer is no longer the entry's.
begin starts_with_sub
	sub	$16, %rsp
	.cfi_adjust_cfa_offset 16
	push	%rdi
	.cfi_adjust_cfa_offset 8
	pop	%rax
	.cfi_adjust_cfa_offset -8
	inc	%rax
	add	$16, %rsp
	.cfi_adjust_cfa_offset -16
	ret
end starts_with_sub

	.section .note.GNU-stack, "", @progbits
