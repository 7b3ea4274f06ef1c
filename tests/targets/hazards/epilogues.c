// SPDX-License-Identifier: MIT
/* Calls the functions of epilogues.S, and prints what each returns and leaves behind its pointer.
 */
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "serve.h"

#define FUNCTIONS(X)          \
	X(early_both_ways)    \
	X(early_at_entry)     \
	X(early_protected)    \
	X(early_joins)        \
	X(early_alloca)       \
	X(early_guard)        \
	X(early_recursive)    \
	X(early_after_step)   \
	X(early_or_later)     \
	X(kept_after_step)    \
	X(kept_after_call)    \
	X(kept_loop)          \
	X(kept_many_tests)    \
	X(kept_beside_tail)   \
	X(kept_flag_result)   \
	X(kept_popped_result) \
	X(kept_store)         \
	X(kept_load)          \
	X(kept_table)         \
	X(kept_lender)        \
	X(kept_borrower)      \
	X(kept_invaded)       \
	X(jumps_to_early)
#define DECLARE(name) long name(long number, long *pointer);
#define CALL(name)                                          \
	for (long i = 0, stored = 0; i < count; i++) {      \
		long result = name(i, &stored);             \
                                                            \
		printf(#name " %ld %ld\n", result, stored); \
	}

FUNCTIONS(DECLARE)

static void call(long count, long unused)
{
	FUNCTIONS(CALL)
}

#ifdef SWITCHES
/* Never run. In a program that has this and never unwinds, calls are paired by their registers. */
static void other(long a, long b)
{
	ucontext_t context;

	swapcontext(&context, &context);
}
#else
static sigjmp_buf recovery;

static void recover(int number)
{
	siglongjmp(recovery, 1);
}

/* One call that faults in its epilogue, and one that does not. */
static void other(long a, long b)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		kept_load(1, NULL);
	REQUIRE(kept_load(2, &a) == 2);
}
#endif

int main(void)
{
	static const struct command commands[] = { { "call", call }, { "fault", other } };

	return SERVE(commands);
}
