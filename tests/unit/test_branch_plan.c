// SPDX-License-Identifier: MIT
/* Where the probes on branches go. The test plans its own process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "plan/branch_plan.h"
#include "plan/state.h"

#undef fail /* cmocka has one too */
#include <cmocka.h>

#define RDI 7

#define FUNCTION(name, body)                                                               \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n" body "\n.size " #name ", . - " #name "\n.popsection");               \
	void name(void)

FUNCTION(branch_leaf, "push %rbx; pop %rbx; ret");
FUNCTION(branch_calls,
	 "push %rbx; mov %rdi, %rbx; call branch_leaf; call branch_leaf; pop %rbx; ret");
FUNCTION(branch_guards, "push %rbx; test %rdi, %rdi; jz 1f; mov 8(%rdi), %rax; xor %edi, %edi;"
			"call *%rax; 1: pop %rbx; ret");
FUNCTION(branch_stores, "push %rbx; test %rdi, %rdi; jz 1f; mov %rsi, (%rsp); call *8(%rdi);"
			"1: pop %rbx; ret");
FUNCTION(branch_joins,
	 "push %rbx; test %rdi, %rdi; jz 1f; mov %rdi, %rsi; 1: call *%rsi; pop %rbx; ret");

struct planned {
	struct probe_request request;
	struct plan *plan;
	struct branch_plan branches;
};

static void plan_branches(struct planned *planned, const char *name, bool shadow_stack,
			  size_t most_probes)
{
	const struct plan_options options = { .requests = &planned->request, .request_count = 1 };
	struct error err;

	*planned = (struct planned){
		.request.pattern = name,
		.branches.options = { .most_probes = most_probes, .no_room = "no room" },
	};
	assert_int_equal(plan_create(&options, &planned->plan, &err), 0);
	assert_int_equal(plan_add_process(planned->plan, getpid(), &err), 0);
	planned->plan->inventory.scopes.items[0].has_shadow_stack = shadow_stack;
	assert_int_equal(branch_plan_update(&planned->branches, planned->plan, getpid()), 0);
}

static void release(struct planned *planned)
{
	branch_plan_free(&planned->branches);
	plan_free(planned->plan);
}

/* What the probe computes when the function's first argument is `argument`. */
static uintptr_t run(const struct planned *planned, const struct branch_probe *probe,
		     void (*function)(void), const void *argument)
{
	__u64 registers[STEP_REGISTERS] = {
		[RDI] = (uintptr_t)argument,
		[STEP_BIAS] = (uintptr_t)function - plan_function(planned->plan, 0)->address,
	};

	for (size_t i = 0; i < probe->steps.count; i++) {
		const struct register_step *step = &probe->steps.items[i];
		uint64_t value = step_sum(step, registers);

		if (step->load)
			memcpy(&value, (const void *)(uintptr_t)value, step->bytes);
		step_store(step, registers, value);
	}
	return registers[STEP_TARGET];
}

static void an_indirect_call_rides_on_the_jump_before_it(void **state)
{
	void (*const table[])(void) = { NULL, branch_leaf };
	struct planned planned;

	(void)state;
	plan_branches(&planned, "branch_guards", false, SIZE_MAX);
	const struct branch_probe *probe = planned.branches.probes.items;

	assert_int_equal(planned.branches.probes.count, 2);
	assert_true(probe->emulated && probe->direct == 0 && probe->computed == 1);
	assert_int_equal(run(&planned, probe, branch_guards, table), (uintptr_t)branch_leaf);
	assert_true(planned.branches.functions.items[0].implies_return);
	release(&planned);
}

static void a_store_or_another_way_in_rules_that_out(void **state)
{
	static const char *const names[] = { "branch_stores", "branch_joins" };
	struct planned planned;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		plan_branches(&planned, names[i], false, SIZE_MAX);
		assert_int_equal(planned.branches.probes.count, 3);
		assert_int_equal(planned.branches.probes.items[1].address,
				 planned.branches.branches.items[1].address);
		release(&planned);
	}
}

static void no_call_is_probed_under_a_shadow_stack(void **state)
{
	struct planned planned;

	(void)state;
	plan_branches(&planned, "branch_calls", true, SIZE_MAX);
	const struct branch *calls = planned.branches.branches.items;
	const struct branch_probe *probe = planned.branches.probes.items;

	vec_for_each(any, &planned.branches.probes)
		assert_true(any->address != calls[0].address && any->address != calls[1].address);
	assert_true(probe->emulated && probe->computed == 0 && !calls[0].unknown);
	assert_int_equal(run(&planned, probe, branch_calls, NULL), (uintptr_t)branch_leaf);
	assert_non_null(strstr(calls[1].unknown, "shadow stack"));
	assert_false(planned.branches.functions.items[0].implies_return);
	release(&planned);
}

static void branches_past_the_limit_are_unknown(void **state)
{
	struct planned planned;

	(void)state;
	plan_branches(&planned, "branch_calls", false, 1);
	assert_int_equal(planned.branches.probes.count, 1);
	assert_null(planned.branches.branches.items[0].unknown);
	assert_string_equal(planned.branches.branches.items[1].unknown, "no room");
	release(&planned);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_indirect_call_rides_on_the_jump_before_it),
		cmocka_unit_test(a_store_or_another_way_in_rules_that_out),
		cmocka_unit_test(no_call_is_probed_under_a_shadow_stack),
		cmocka_unit_test(branches_past_the_limit_are_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
