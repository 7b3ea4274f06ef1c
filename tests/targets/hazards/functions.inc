/* SPDX-License-Identifier: MIT */
.macro function name
	.text
	.p2align 4
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

.section .note.GNU-stack, "", @progbits
