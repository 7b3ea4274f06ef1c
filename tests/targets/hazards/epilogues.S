/* SPDX-License-Identifier: MIT */
/* Each takes a number and a pointer. The early_* can do without a probe on `ret`; the kept_* cannot. */
#include "functions.inc"

/* Callee-saved registers that differ from the caller's, until they are restored. */
.macro save
	push %rbx
	push %r12
	push %r15
	lea 7(%rdi), %rbx
	lea -3(%rdi), %r12
	mov $-1, %r15
.endm

.macro restore_and_return
	pop %r15
	pop %r12
	pop %rbx
	ret
.endm

function helper
	lea 100(%rdi), %rax
	ret
end helper

function early_both_ways
	save
	test $1, %dil
	jnz 1f
	mov %rbx, %rax
	restore_and_return
1:	mov $-2, %eax
	restore_and_return
end early_both_ways

function early_at_entry
	test $1, %dil
	jnz 1f
	xor %eax, %eax
	ret
1:	lea 5(%rdi,%rdi,4), %rax
	ret
end early_at_entry

function early_protected
	save
	sub $32, %rsp
	mov %fs:0x28, %rax
	mov %rax, 24(%rsp)
	call helper
	mov 24(%rsp), %rdx
	sub %fs:0x28, %rdx
	jne 1f
	add $32, %rsp
	movslq %r12d, %rax
	restore_and_return
1:	call __stack_chk_fail@PLT
end early_protected

/* Three jumps join at three points of one epilogue. */
function early_joins
	save
	test $1, %dil
	jnz 4f
	test $2, %dil
	jnz 5f
	call helper
	jmp 3f
1:	mov %r12, %rbx
2:	mov %ebx, %eax
3:	restore_and_return
4:	call helper
	jmp 1b
5:	call helper
	jmp 2b
end early_joins

function early_alloca
	push %rbp
	mov %rsp, %rbp
	push %rbx
	lea 1(%rdi), %rbx
	shl $4, %rbx
	sub %rbx, %rsp
	and $-32, %rsp
	call helper
	nop
	add %rbx, %rax
	mov -8(%rbp), %rbx
	leave
	ret
end early_alloca

function early_guard
	save
	test $1, %dil
	jnz 1f
	call helper
	jmp 2f
1:	movzbl %r15b, %eax
2:	restore_and_return
end early_guard

function early_recursive
	save
	test %rdi, %rdi
	jz 1f
	dec %rdi
	call early_recursive
	jmp 1f
1:	mov %rbx, %rax
	restore_and_return
end early_recursive

/* The entry's probe cannot pass the division, and is single-stepped. */
function early_after_step
	mov %rdi, %rax
	xor %edx, %edx
	mov $3, %ecx
	div %rcx
	jmp 1f
1:	ret
end early_after_step

/* Its entry's probe is an exit for one call in two. */
function early_or_later
	test $1, %dil
	jnz 1f
	lea -9(%rdi), %eax
	ret
1:	save
	call helper
	jmp 2f
2:	restore_and_return
end early_or_later

function kept_after_step
	mov %rdi, %rax
	xor %edx, %edx
	mov $3, %ecx
	div %rcx
	ret
end kept_after_step

function kept_after_call
	save
	test $1, %dil
	mov $9, %eax
	jnz 1f
	call helper
1:	restore_and_return
end kept_after_call

function kept_loop
	save
	xor %eax, %eax
1:	add %rbx, %rax
	dec %rbx
	jnz 1b
	restore_and_return
end kept_loop

function kept_many_tests
	save
	mov %rdi, %rax
	.irp bit, 1, 2, 4, 8
	test $\bit, %dil
	jnz 1f
	.endr
	call helper
	jmp 1f
1:	restore_and_return
end kept_many_tests

/* A probe on the jump would slow the calls that pass it, and save them nothing. */
function kept_beside_tail
	push %rbx
	pop %rbx
	mov %rdi, %rax
	test $1, %dil
	jnz 1f
	jmp helper
1:	ret
end kept_beside_tail

function kept_flag_result
	save
	xor %eax, %eax
	test $1, %dil
	jmp 1f
1:	sete %al
	restore_and_return
end kept_flag_result

function kept_popped_result
	push %rdi
	xor %eax, %eax
	jmp 1f
1:	pop %rax
	ret
end kept_popped_result

function kept_store
	save
	mov %rdi, %rax
	jmp 1f
1:	mov %rbx, (%rsi)
	restore_and_return
end kept_store

function kept_load
	save
	mov %rdi, %rax
	jmp 1f
1:	mov (%rsi), %rcx
	restore_and_return
end kept_load

function kept_table
	save
	mov %edi, %eax
	and $1, %eax
	lea table(%rip), %rcx
	jmp *(%rcx,%rax,8)
.Leven:	mov $50, %eax
	jmp .Lodd
.Lodd:	restore_and_return
end kept_table

/* The second runs the first's epilogue, by a way of its own. */
function kept_lender
	save
	lea 1(%rdi), %rax
.Llent:	test %rdi, %rdi
	jmp 1f
1:	restore_and_return
end kept_lender

function kept_borrower
	save
	lea 2(%rdi), %rax
	jmp .Llent
end kept_borrower

function kept_invaded
	save
	lea 3(%rdi), %rax
	jmp .Linvaded
.Linvaded:
	restore_and_return
end kept_invaded

function invader
	save
	jmp .Linvaded
end invader

function jumps_to_early
	jmp early_joins
end jumps_to_early

	.data
table:
	.quad .Leven, .Lodd
