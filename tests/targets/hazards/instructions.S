/* SPDX-License-Identifier: MIT */
/* Each function takes a number, and starts with an instruction that a probe must treat with care. */
#include "functions.inc"

/*
 * The kernel takes these opcodes for a short branch, and skips the instruction. Each function maps
 * xmm0 and xmm1 to xmm0, in two forms: one that has a push to slide to, and one that has not.
 */
.macro vector name, instruction:vararg
function vex_\name
	\instruction
	ret
end vex_\name
function vex_\name\()_push
	\instruction
	push %rbx
	pop %rbx
	ret
end vex_\name\()_push
.endm

vector 70, vpshufd $0x1b, %xmm1, %xmm0
vector 74, vpcmpeqb %xmm1, %xmm1, %xmm0
vector 77, vzeroall
vector 78, vpbroadcastb %xmm1, %xmm0
vector 7e, vmovq %xmm1, %xmm0
vector 7f, {store} vmovdqa %xmm1, %xmm0
vector eb, vpor %xmm1, %xmm0, %xmm0

function evex_broadcast
	vpbroadcastb %edi, %ymm16
	ret
end evex_broadcast

function odd_plain
	lea 1(%rdi), %rax
	ret
end odd_plain

function odd_lock
	lock incq counter(%rip)
	lea 1(%rdi), %rax
	ret
end odd_lock

function odd_segment
	cs nopw (%rax, %rax)
	lea 1(%rdi), %rax
	ret
end odd_segment

/* It has no other instruction to take the probe. */
function odd_notrack
	notrack jmp *destination(%rip)
end odd_notrack

function odd_sizeless
	lea 1(%rdi), %rax
	ret

function plus_one
	lea 1(%rdi), %rax
	ret
end plus_one

/* From its third byte on, the constant reads as pushes and returns. */
function wide_constant
	movabs $0x55c355c355c35555, %rax
	ret
end wide_constant

/* Odd numbers return from the cold part, and those that end in binary 10 come back from it. */
function split
	push %rbx
	mov %rdi, %rax
	test $3, %dil
	jnz split.cold
1:	pop %rbx
	ret
end split

	.section .text.unlikely, "ax"
	.type split.cold, @function
split.cold:
	test $1, %dil
	jz 1b
	pop %rbx
	ret
end split.cold

/* The head of the loop is the first instruction, and in the second form it is a push. */
function count_down
	dec %rdi
	jnz count_down
	mov $42, %eax
	ret
end count_down

function count_down_push
	push %rbx
	pop %rbx
	dec %rdi
	jz 1f
	jmp count_down_push
1:	mov $42, %eax
	ret
end count_down_push

	.data
counter:
	.quad 0
destination:
	.quad plus_one
