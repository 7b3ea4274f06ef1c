/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Hand-written functions, each with a shape that makes placement hard. The marks say where the
 * sites belong, and the assembler gathers them in the section `shape_marks`. Each function that can
 * be called takes a count from 1 to 3 and returns it.
 */

// clang-format off
#define BEGIN(name) ".text; .p2align 4; .type " #name ", @function; .globl " #name ";" \
	#name ": 8: .cfi_startproc;"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name ";"
#define SHAPE(name, code) long name(long); __asm__(BEGIN(name) code END(name))

/* Relative, since a pointer would make each marked instruction a label that code may jump to. */
#define MARK_AT(place, role) \
	".pushsection shape_marks, \"a\"; .p2align 2; .long 8b - ., " place " - ., " #role "; .popsection;"
#define MARK(role) "9:" MARK_AT("9b", role)
#define ENTRY MARK(0)
#define RETURN MARK(1)
#define TAIL MARK(2)
#define INDIRECT MARK(3)
#define LOOP MARK(4)

#define PUSH(name) "push %" #name "; .cfi_adjust_cfa_offset 8;"
#define POP(name) "pop %" #name "; .cfi_adjust_cfa_offset -8;"
#define DATA(name, content) ".pushsection .data.rel.ro, \"aw\"; .p2align 3;" #name ":" content "; .popsection;"
#define RODATA(name, content) ".pushsection .rodata; .p2align 2;" #name ":" content "; .popsection;"

SHAPE(shape_leaf, ENTRY "mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_slides, "endbr64; mov %rdi, %rax;" ENTRY PUSH(rbx) POP(rbx) RETURN "ret;");
SHAPE(shape_slides_past_frame,
	"sub $24, %rsp; .cfi_adjust_cfa_offset 24;" ENTRY "call shape_helper;"
	"add $24, %rsp; .cfi_adjust_cfa_offset -24;" RETURN "ret;");
SHAPE(shape_helper, ENTRY "mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_long_nop, ".byte 0x0f, 0x1f, 0x44, 0, 0;" ENTRY "mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_locks, "lock orl $0, -8(%rsp);" ENTRY "mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_keeps_rbx,
	ENTRY "mov %rbx, %rdx; mov %rdi, %rbx; nop; mov %rbx, %rax; mov %rdx, %rbx;" RETURN "ret;");

/* Branches land in the head of these. */
SHAPE(shape_inner_loop, ENTRY "xor %eax, %eax; 1: inc %rax; cmp %rdi, %rax; jb 1b;" RETURN "ret;");
SHAPE(shape_lands_near, ENTRY "mov %rdi, %rax; .Lshared: test %rax, %rax; js 1f; 1:" RETURN "ret;");
SHAPE(shape_lands_far,
	ENTRY "mov %rdi, %rax; .Lshared_far: test %rax, %rax; js 1f; 1:" RETURN "ret;");
SHAPE(shape_jumps_near,
	"mov %rdi, %rax;" ENTRY "jmp .Lshared;"
	MARK_AT(".Lshared + 5", 1) ".skip 200, 0xcc;");
SHAPE(shape_jumps_far,
	"mov %rdi, %rax;" ENTRY "jmp .Lshared_far;"
	MARK_AT(".Lshared_far + 5", 1));
SHAPE(shape_label_in_data,
	ENTRY "xor %eax, %eax; 1: inc %rax; cmp %rdi, %rax; jae 2f; mov .Lagain(%rip), %rdx;"
	INDIRECT "jmp *%rdx; 2:" RETURN "ret;" DATA(.Lagain, ".quad 1b"));
SHAPE(shape_loops_to_entry,
	"1: inc %rdi; test $4, %rdi;" ENTRY LOOP "jz 1b; mov shape_argument(%rip), %rax;" RETURN "ret;");

SHAPE(shape_tail, "mov %rdi, %rax; cmp $2, %rdi;" ENTRY TAIL "je shape_helper; ja 1f;"
	RETURN "ret; 1:" TAIL "jmp labs@PLT;");
SHAPE(shape_tail_by_pointer,
	"mov .Lcallee(%rip), %rax;" ENTRY "nop;" INDIRECT "jmp *%rax;"
	DATA(.Lcallee, ".quad shape_helper"));
SHAPE(shape_falls, ENTRY "mov %rdi, %rax;" TAIL "mov %rax, %rdi;");
SHAPE(shape_fallen_into, ENTRY "mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_checks_and_falls, "cmp $3, %rdi;" ENTRY TAIL "ja abort@PLT;" MARK_AT(".Lchecked", 1));
SHAPE(shape_checked, ENTRY "mov %rdi, %rax; .Lchecked:" RETURN "ret;");

SHAPE(shape_switch,
	"cmp $3, %rdi;" ENTRY "ja 1f; lea .Lcases(%rip), %rdx; movslq (%rdx,%rdi,4), %rax;"
	"add %rdx, %rax; notrack jmp *%rax; 1: mov $1, %eax;" RETURN "ret;"
	"2: mov $2, %eax;" RETURN "ret; 3:" TAIL "jmp shape_helper;"
	RODATA(.Lcases, ".long 1b - .Lcases, 1b - .Lcases, 2b - .Lcases, 3b - .Lcases"));
SHAPE(shape_computed_goto,
	ENTRY PUSH(rbx) "lea 1f(%rip), %rax; not %rax; not %rax; jmp *%rax;"
	"1: mov %rdi, %rax;" POP(rbx) RETURN "ret;");
SHAPE(shape_dynamic_frame,
	ENTRY PUSH(rbp) "mov %rsp, %rbp; .cfi_def_cfa_register %rbp; sub %rdi, %rsp; and $-32, %rsp;"
	"leave; .cfi_def_cfa %rsp, 8;" TAIL "jmp shape_helper;");
SHAPE(shape_call_never_returns,
	"test %rdi, %rdi;" ENTRY "jns 1f;" PUSH(rax) "call abort@PLT; .cfi_def_cfa_offset 8;"
	"1: mov %rdi, %rax;" RETURN "ret;");
SHAPE(shape_dead_end,
	ENTRY PUSH(rbx) "mov %rdi, %rax; cmp $3, %rdi; ja 1f;" POP(rbx) RETURN "ret; 1:");
SHAPE(shape_data_follows, ENTRY "mov %rdi, %rax;" RETURN "ret; .byte 0xc3, 0, 0, 0;");

long shape_split(long);
__asm__(BEGIN(shape_split)
	ENTRY PUSH(rbx) "mov %rdi, %rax; cmp $2, %rdi; jae shape_split.cold; 1:" POP(rbx)
	RETURN "ret;" END(shape_split)
	".pushsection .text.unlikely, \"ax\"; .type shape_split.cold, @function;"
	"shape_split.cold: .cfi_startproc; .cfi_def_cfa_offset 16; je 1b;" POP(rbx)
	RETURN "ret;" END(shape_split.cold) ".popsection");

#define SPECULATION_TRAP "call 2f; 1: pause; lfence; jmp 1b; 2:"
SHAPE(thunk_to_rax, SPECULATION_TRAP "mov %rax, (%rsp); ret;");
SHAPE(thunk_return, SPECULATION_TRAP "lea 8(%rsp), %rsp; ret;");
SHAPE(shape_thunks,
	"cmp $2, %rdi; mov %rdi, %rax;" ENTRY "jb 1f;" RETURN "jmp thunk_return;"
	"1: mov .Lcallee(%rip), %rax;" INDIRECT "jmp thunk_to_rax;");

/* These lack one method or both, and are never called. */
SHAPE(odd_vex_only, "1: vpxor %xmm0, %xmm0, %xmm0; 2: vzeroupper; dec %rdi; jnz 2b; ret;");
SHAPE(odd_notrack_exit, "nop; notrack jmp *%rdi;");
SHAPE(odd_return_as_jump, PUSH(rdi) "ret;");
SHAPE(odd_switches_stack, "mov %rsp, (%rdi); mov (%rsi), %rsp; ret;");
SHAPE(odd_data_and_jump, "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: .quad 0xc3;");
SHAPE(odd_signal_return, "mov $15, %eax; syscall;");
long odd_unbounded(long);
__asm__(".text; .globl odd_unbounded; .type odd_unbounded, @function; odd_unbounded: ret");
// clang-format on

long shape_argument; /* what shape_loops_to_entry() returns */
