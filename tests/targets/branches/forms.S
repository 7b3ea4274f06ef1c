/* SPDX-License-Identifier: MIT */
/* Branches that compilers seldom emit. Each function takes a small number and returns one. */

.macro function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

	.text

/* Every condition, on flags that the argument decides. */
function conditions
	xor %eax, %eax
	imul $0x51, %edi, %edi
	.irp test, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
	cmp $0x51, %dil
	j\test 1f
	lea 1(%rax), %eax
1:
	.endr
	ret
end conditions

function counters
	xor %eax, %eax
	mov %rdi, %rcx
	jrcxz 4f
1:	inc %eax
	loop 1b
	mov %rdi, %rcx
2:	cmp $3, %rcx
	loopne 2b
	mov %rdi, %rcx
3:	test $4, %cl
	loope 3b
4:	ret
end counters

/* Its first `ret` is a jump, and its last is one that the kernel will not probe. */
function odd_returns
	lea 1f(%rip), %rax
	push %rax
	.cfi_adjust_cfa_offset 8
	ret
	.cfi_adjust_cfa_offset -8
1:	mov %rdi, %rax
	test $1, %dil
	jz 2f
	.byte 0x3e
	ret
2:	ret
end odd_returns

/* Its first instruction is its entry site, a loop's head and a branch. */
function countdown
	jmp 1f
2:	dec %rdi
	jmp countdown
1:	test %rdi, %rdi
	jnz 2b
	xor %eax, %eax
	ret
end countdown

/* One instruction is its entry site, an exit site and a branch. */
function forwards
	test $1, %dil
	jnz counters
	lea 1(%rdi), %rax
	ret
end forwards

/* The kernel probes neither prefixed jump, and no earlier instruction tells about them. */
function prefixed
	lea 3f(%rip), %rdx
	xor %eax, %eax
	test $1, %dil
	.byte 0x3e
	jz 1f
	inc %eax
1:	test $2, %dil
	jz 2f
	lea 4f(%rip), %rdx
2:	notrack jmp *%rdx
3:	inc %eax
4:	test $4, %dil
	jz 5f
	inc %eax
5:	ret
end prefixed

/* The letters after the call read as conditional jumps, and the function checks them. */
function inline_text
	push %rbx
	.cfi_adjust_cfa_offset 8
	test %edi, %edi
	jz 1f
	nop
1:	call skip_text
	.ascii "stuvwxyz"
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
end inline_text

function skip_text
	mov (%rsp), %rax
	addq $8, (%rsp)
	mov (%rax), %rax
	ret
end skip_text

	.section .note.GNU-stack, "", @progbits
