/* SPDX-License-Identifier: MIT */
/* Functions with no unwind table. Each takes a function to call, and a count of turns to spin. */

.macro function name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
.endm

.macro end name
	.size \name, . - \name
	.globl \name\()_end
\name\()_end:
.endm

.macro turns
1:	dec %rsi
	jnz 1b
.endm

	.text

function with_frame_pointer
	push %rbp
	mov %rsp, %rbp
	turns
	call *%rdi
	leave
	ret
end with_frame_pointer

/* The frame of CPython's trampolines. */
function with_fixed_frame
	sub $8, %rsp
	turns
	call *%rdi
	add $8, %rsp
	ret
end with_fixed_frame

function with_other_use_of_rbp
	push %rbx
	push %rbp
	push %r12
	mov $1, %ebp
	turns
	call *%rdi
	pop %r12
	pop %rbp
	pop %rbx
	ret
end with_other_use_of_rbp

/* Its way out cannot be followed, and the frame pointer is still its caller's. */
function with_hidden_frame
	push $0
	lea 2f(%rip), %rax
	turns
	jmp *%rax
2:	pop %rax
	ret
end with_hidden_frame

/* Spins with both pointers on whatever %rdi points at. */
function on_wild_stack
	mov %rsp, %r8
	mov %rbp, %r9
	mov %rdi, %rsp
	mov %rdi, %rbp
	turns
	mov %r8, %rsp
	mov %r9, %rbp
	ret
end on_wild_stack

/* Its table says that it is a signal's frame, which interrupted itself. */
function with_endless_table
	.cfi_startproc
	.cfi_signal_frame
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rip
	turns
	ret
	.cfi_endproc
end with_endless_table

/* Its frame's address is an expression that branches to itself. */
function with_looping_table
	.cfi_startproc
	.cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
	turns
	ret
	.cfi_endproc
end with_looping_table

/* A probe on this must step its first instruction out of line. */
function stepped
	.cfi_startproc
	sub $8, %rsp
	.cfi_def_cfa_offset 16
	call *%rdi
	add $8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
end stepped

/* And this one's is emulated. */
function pushing
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	call *%rdi
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
end pushing

	.section .note.GNU-stack, "", @progbits
