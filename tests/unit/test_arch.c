// SPDX-License-Identifier: MIT
/* The assembler supplies the bytes; the processor's manual and the kernel's source, the answers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/arch.h"

#define START 0x1000

#define ASSEMBLE(text)                                                                      \
	({                                                                                  \
		const uint8_t *first, *end;                                                 \
		__asm__(".pushsection .rodata.samples, \"a\"; 7: " text "; 8: .popsection;" \
			"lea 7b(%%rip), %0; lea 8b(%%rip), %1"                              \
			: "=r"(first), "=r"(end));                                          \
		(struct code_span){ first, end - first, START };                            \
	})
#define DECODE(text) decode_whole(ASSEMBLE(text))

static struct instruction decode_whole(struct code_span code)
{
	struct instruction instruction = { 0 };

	assert_true(arch_decode(code, &instruction));
	assert_int_equal(instruction.length, code.size);
	return instruction;
}

static void emulated_and_stepped(void **state)
{
	(void)state;
	assert_int_equal(DECODE("push %%rbx").probe, PROBE_EMULATED);
	assert_int_equal(DECODE("push %%r15").probe, PROBE_EMULATED);
	assert_int_equal(DECODE("nop").probe, PROBE_EMULATED);
	assert_int_equal(DECODE("jne 7b").probe, PROBE_EMULATED);
	assert_int_equal(DECODE("call 7b").probe, PROBE_EMULATED);

	assert_int_equal(DECODE(".byte 0x48, 0x53").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("push $1").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("endbr64").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("nopl (%%rax)").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("jrcxz 7b").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("rep ret").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("movsd %%xmm0, %%xmm1").probe, PROBE_STEPPED);
	assert_int_equal(DECODE("mov %%fs:0x28, %%rax").probe, PROBE_STEPPED);
}

static void forbidden(void **state)
{
	const struct instruction samples[] = {
		DECODE("vpxor %%xmm0, %%xmm0, %%xmm0"),
		DECODE("vpxorq %%zmm16, %%zmm16, %%zmm16"),
		DECODE("vprotd $1, %%xmm0, %%xmm0"),
		DECODE("andn %%eax, %%eax, %%eax"),
		DECODE("lock incl (%%rdi)"),
		DECODE("notrack jmp *%%rax"),
		DECODE(".byte 0x2e, 0x53"),
		DECODE(".byte 0x66, 0xeb, 0"),
		DECODE(".byte 0x48, 0xf2, 0xe8, 0, 0, 0, 0"),
		DECODE(".byte 0x41, 0x40, 0xff, 0xd2"),
		DECODE(".byte 0x66, 0x90"),
		DECODE(".byte 0x49, 0x90"),
		DECODE(".byte 0x0f, 0x1f, 0x44, 0, 0"),
		DECODE("mov %%eax, %%ss"),
		DECODE("int3"),
		DECODE("hlt"),
		DECODE("ud2"),
		DECODE("syscall"),
		DECODE("pushfq"),
		DECODE("popfq"),
		DECODE("rep movsb"),
		DECODE("mfence"),
		DECODE("xbegin 7b"),
		DECODE("in (%%dx), %%al"),
	};

	(void)state;
	for (size_t i = 0; i < sizeof(samples) / sizeof(samples[0]); i++)
		if (samples[i].probe != PROBE_FORBIDDEN || !samples[i].forbidden)
			fail_msg("sample %zu may be probed", i);
}

static void assert_stack(struct instruction instruction, enum stack_effect effect, int change)
{
	assert_int_equal(instruction.stack_effect, effect);
	assert_int_equal(instruction.stack_change, change);
}

static void stack_effects(void **state)
{
	(void)state;
	assert_stack(DECODE("push (%%rax)"), STACK_ADJUSTED, -8);
	assert_stack(DECODE("push %%rsp"), STACK_ADJUSTED, -8);
	assert_stack(DECODE("popfq"), STACK_ADJUSTED, 8);
	assert_stack(DECODE("sub $-128, %%rsp"), STACK_ADJUSTED, 128);
	assert_stack(DECODE("lea -24(%%rsp), %%rsp"), STACK_ADJUSTED, -24);
	assert_stack(DECODE("leave"), STACK_FROM_REGISTER, 8);
	assert_stack(DECODE("lea -40(%%rbp), %%rsp"), STACK_FROM_REGISTER, -40);
	assert_stack(DECODE("and $-32, %%rsp"), STACK_ALIGNED, 0);
	assert_stack(DECODE("sub %%rax, %%rsp"), STACK_LOWERED, 0);
	assert_stack(DECODE("add %%rcx, %%rsp"), STACK_RAISED, 0);
	assert_stack(DECODE("mov 8(%%rdi), %%rsp"), STACK_LOADED, 0);
	assert_stack(DECODE("xchg %%rsp, %%rdi"), STACK_LOADED, 0);
	assert_stack(DECODE("pop %%rsp"), STACK_LOADED, 0);
	assert_stack(DECODE("cmp %%rax, %%rsp"), STACK_KEPT, 0);
	assert_stack(DECODE("call *%%rax"), STACK_KEPT, 0);
}

static void branches_and_operands(void **state)
{
	struct instruction table = DECODE("jmp *16(%%rdx,%%r9,8)");
	struct instruction slot = DECODE("jmp *32(%%rip)");

	(void)state;
	assert_int_equal(DECODE("jbe 7b").target, START);
	assert_int_equal(DECODE("jbe 7b").condition, 6);
	assert_int_equal(DECODE("loop 7b").condition, ARCH_CONDITION_UNKNOWN);
	assert_true(table.indirect.load && table.indirect.base == 2 && table.indirect.index == 9);
	assert_true(table.indirect.scale == 8 && table.indirect.displacement == 16);
	assert_int_equal(slot.indirect.base, BRANCH_OWN_ADDRESS);
	assert_int_equal(slot.indirect.displacement, slot.length + 32);
	assert_int_equal(arch_data_address(&slot), START + slot.length + 32);
	assert_int_equal(DECODE("mul %%rsi").written, REGISTER_BIT(0) | REGISTER_BIT(2));
	assert_int_equal(DECODE("sete %%bh").written, REGISTER_BIT(3));
}

static uint64_t stub_slot(struct code_span code)
{
	uint64_t slot;

	return arch_read_plt_stub(code, &slot) ? slot - START : 0;
}

static void plt_stubs(void **state)
{
	(void)state;
	assert_int_equal(stub_slot(ASSEMBLE("jmp *7b+64(%%rip); push $1")), 64);
	assert_int_equal(stub_slot(ASSEMBLE("endbr64; .byte 0xf2; jmp *7b+64(%%rip)")), 64);
	assert_int_equal(stub_slot(ASSEMBLE("endbr64; mov $3, %%r11d; jmp *7b+64(%%rip)")), 64);
	assert_int_equal(stub_slot(ASSEMBLE("mov 7b+64(%%rip), %%r11; jmp 7b-32")), 64);
	assert_int_equal(stub_slot(ASSEMBLE("mov $3, %%edi; jmp *7b+64(%%rip)")), 0);
}

static int stop_at_candidate(void *context, uint64_t at)
{
	(void)context;
	return at == START;
}

#define LOADS_STACK(text) arch_scan_stack_loads(ASSEMBLE(text), stop_at_candidate, NULL)

static void stack_load_scan(void **state)
{
	(void)state;
	assert_true(LOADS_STACK("mov %%rsi, %%rsp"));
	assert_true(LOADS_STACK("mov %%r13, %%rsp"));
	assert_true(LOADS_STACK("mov 160(%%rdx), %%rsp"));
	assert_true(LOADS_STACK("lea 8(%%r12), %%rsp"));
	assert_true(LOADS_STACK("xchg %%rax, %%rsp"));
	assert_true(LOADS_STACK("xchg (%%rdi), %%rsp"));
	assert_true(LOADS_STACK("pop %%rsp; ret"));
	assert_false(LOADS_STACK("mov %%rbp, %%rsp"));
	assert_false(LOADS_STACK("lea -40(%%rbp), %%rsp"));
	assert_false(LOADS_STACK("lea 8(%%rsp), %%rsp"));
	assert_false(LOADS_STACK("mov %%rsi, %%r12"));
}

static int count_kind(void *counts, enum reference_kind kind, uint64_t at, uint64_t target)
{
	(void)at;
	assert_int_equal(target, START);
	((int *)counts)[kind]++;
	return 0;
}

static void reference_scan(void **state)
{
	struct code_span code = ASSEMBLE("jmp 7b; .skip 200, 0x90; lea 7b(%%rip), %%rax; call 8f;"
					 "jmp 7b; jne 7b; call *7b(%%rip); call 7b");
	int counts[4] = { 0 };

	(void)state;
	arch_scan_references(code, START, START + 1, count_kind, counts);
	assert_memory_equal(counts, ((int[]){ 1, 2, 1, 1 }), sizeof(counts));
	arch_scan_short_jumps(code, START, START + 1, count_kind, counts);
	assert_int_equal(counts[REFERENCE_JUMP], 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(emulated_and_stepped),
		cmocka_unit_test(forbidden),
		cmocka_unit_test(stack_effects),
		cmocka_unit_test(branches_and_operands),
		cmocka_unit_test(plt_stubs),
		cmocka_unit_test(stack_load_scan),
		cmocka_unit_test(reference_scan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
