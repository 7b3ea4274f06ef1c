// SPDX-License-Identifier: MIT
/*
 * Runs random trees of calls among three functions, with recursion, tail calls and longjmp, and
 * logs them. Needs -O2, for the tail calls.
 */
#include <pthread.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "serve.h"

#define THREADS 3
#define MAX_CALLS 4096
#define DEEPEST 40 /* the kernel follows 64 uretprobes in a thread */
#define FUNCTIONS 3
#define INLINE static inline __attribute__((always_inline))

struct call {
	long function;
	long depth;
	long raised;
	long value;
	long entered_ns; /* both are read inside the call */
	long left_ns;
};

struct walk {
	unsigned short random[3];
	long tid;
	long wanted;
	long count;
	long depth;
	struct call *open[DEEPEST + 1];
	jmp_buf *catchers[DEEPEST + 1]; /* by the depth that each one's call is at, or NULL */
	struct call calls[MAX_CALLS];
};

/* `chain` counts the callers that have jumped here, and end with this call. */
typedef long node(struct walk *walk, long chain);

node first, second, third;
static node *volatile nodes[FUNCTIONS] = { first, second, third };

static long below(struct walk *walk, long limit)
{
	return nrand48(walk->random) % limit;
}

static int may_call(const struct walk *walk)
{
	return walk->count < walk->wanted && walk->depth < DEEPEST;
}

static void leave_until(struct walk *walk, long depth, long raised, long value)
{
	long now_ns = read_clock(CLOCK_MONOTONIC);

	while (walk->depth > depth) {
		struct call *call = walk->open[--walk->depth];

		call->raised = raised;
		call->value = value;
		call->left_ns = now_ns;
	}
}

static void jump_out(struct walk *walk)
{
	long depth = below(walk, walk->depth);

	while (!walk->catchers[depth])
		depth--;
	leave_until(walk, depth, 1, 0);
	longjmp(*walk->catchers[depth], 1);
}

/* Not probed. It is a function of its own, as one that calls setjmp makes no tail call. */
static PROBED void call_and_catch(struct walk *walk)
{
	const long depth = walk->depth;
	jmp_buf here;

	walk->catchers[depth] = &here;
	if (!setjmp(here))
		nodes[below(walk, FUNCTIONS)](walk, 0);
	for (long i = depth; i <= DEEPEST; i++)
		walk->catchers[i] = NULL;
}

INLINE long visit(struct walk *walk, long chain, long function, node *next)
{
	struct call *call = &walk->calls[walk->count++];
	long value;

	*call = (struct call){ function, walk->depth, .entered_ns = read_clock(CLOCK_MONOTONIC) };
	walk->open[walk->depth++] = call;
	while (may_call(walk) && !below(walk, 2 + walk->depth / 16)) {
		if (below(walk, 3))
			nodes[below(walk, FUNCTIONS)](walk, 0);
		else
			call_and_catch(walk);
	}
	if (!below(walk, 16))
		jump_out(walk);
	if (may_call(walk) && !below(walk, 6))
		return next(walk, chain + 1);
	if (may_call(walk) && !below(walk, 6))
		return nodes[below(walk, FUNCTIONS)](walk, chain + 1);
	value = below(walk, 1000000) - 1000;
	leave_until(walk, walk->depth - 1 - chain, 0, value);
	return value;
}

PROBED long first(struct walk *walk, long chain)
{
	return visit(walk, chain, 0, second);
}

PROBED long second(struct walk *walk, long chain)
{
	return visit(walk, chain, 1, third);
}

PROBED long third(struct walk *walk, long chain)
{
	return visit(walk, chain, 2, first);
}

static void *grow_trees(void *context)
{
	struct walk *walk = context;

	walk->tid = syscall(SYS_gettid);
	while (may_call(walk))
		call_and_catch(walk);
	return NULL;
}

/* Prints each thread's calls in the order of their starts. */
static void trees(long seed, long calls)
{
	static struct walk walks[THREADS];
	pthread_t threads[THREADS];

	REQUIRE(calls <= MAX_CALLS);
	for (int i = 0; i < THREADS; i++) {
		walks[i] = (struct walk){ { i, seed, seed >> 16 }, .wanted = calls };
		REQUIRE(!pthread_create(&threads[i], NULL, grow_trees, &walks[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		REQUIRE(!pthread_join(threads[i], NULL));
		for (struct call *call = walks[i].calls; call < walks[i].calls + calls; call++)
			printf("%ld %ld %ld %ld %ld %ld %ld\n", walks[i].tid, call->function,
			       call->depth, call->raised, call->value, call->entered_ns,
			       call->left_ns);
	}
}

int main(void)
{
	static const struct command commands[] = { { "trees", trees } };

	return SERVE(commands);
}
