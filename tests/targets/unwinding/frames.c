// SPDX-License-Identifier: MIT
/* Each command spends A milliseconds of CPU time under a known chain of calls. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "serve.h"

#define TURNS 100000
#define OTHER_STACK_BYTES (64 << 10)
#define MAX_THREADS 64

/* Keeps the call before it from becoming a jump. */
#define STAY() opaque(0)
#define FOR_MILLISECONDS(count)                                                  \
	for (long until = read_clock(CLOCK_THREAD_CPUTIME_ID) + (count)*1000000; \
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < until;)

typedef void stub(void (*callee)(void), long turns);

stub with_frame_pointer, with_fixed_frame, with_other_use_of_rbp, with_hidden_frame;
stub with_endless_table, with_looping_table;
extern const char with_frame_pointer_end[], with_fixed_frame_end[];
void on_wild_stack(void *stack, long turns);
void stepped(void (*callee)(void));
void pushing(void (*callee)(void));

static long milliseconds;

PROBED void spin(void)
{
	for (long i = 0; i < TURNS; i++)
		opaque(i);
}

PROBED void burn(void)
{
	FOR_MILLISECONDS(milliseconds)
	spin();
}

PROBED void plain(long a, long b)
{
	milliseconds = a;
	burn();
	STAY();
}

/* NOLINTNEXTLINE(misc-no-recursion) */
PROBED void descend(long depth)
{
	char padding[400];

	opaque((long)padding);
	if (depth > 1)
		descend(depth - 1);
	else
		burn();
	STAY();
}

PROBED void deep(long a, long b)
{
	milliseconds = a;
	descend(b);
	STAY();
}

/* gcc describes a realigned frame by expressions. Most of its pages are never touched. */
PROBED void realigned(long a, long b)
{
	_Alignas(256) char fixed[256];
	char varying[opaque(200000)];

	milliseconds = a;
	opaque((long)fixed + (long)varying);
	burn();
	STAY();
}

PROBED void handler(int number)
{
	burn();
	STAY();
}

/* On a signal stack if B is 1. */
PROBED void signalled(long a, long b)
{
	static char stack[OTHER_STACK_BYTES];
	const struct sigaction action = { .sa_handler = handler, .sa_flags = b ? SA_ONSTACK : 0 };

	milliseconds = a;
	REQUIRE(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	REQUIRE(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
}

PROBED void in_vdso(long a, long b)
{
	FOR_MILLISECONDS(a)
	for (int i = 0; i < 1000; i++)
		time(NULL), read_clock(CLOCK_MONOTONIC_COARSE);
}

PROBED void in_kernel(long a, long b)
{
	static char bytes[1 << 16];

	FOR_MILLISECONDS(a)
	REQUIRE(syscall(SYS_getrandom, bytes, sizeof(bytes), 0) > 0);
}

PROBED void without_table(long a, long b)
{
	stub *const stubs[] = { with_frame_pointer, with_fixed_frame, with_other_use_of_rbp };

	FOR_MILLISECONDS(a)
	stubs[b](spin, TURNS);
}

PROBED void hidden(long a, long b)
{
	opaque((long)__builtin_frame_address(0));
	FOR_MILLISECONDS(a)
	with_hidden_frame(spin, TURNS);
}

/* Runs a copy of with_frame_pointer, or if B is 1 of with_fixed_frame, as a JIT would. */
PROBED void generated(long a, long b)
{
	const char *start = (const char *)(b ? with_fixed_frame : with_frame_pointer);
	size_t size = (b ? with_fixed_frame_end : with_frame_pointer_end) - start;
	void *copy = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(copy != MAP_FAILED);
	REQUIRE(!mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC));
	FOR_MILLISECONDS(a)
	((stub *)copy)(spin, TURNS);
}

PROBED void coroutine(long a, long b)
{
	static char stack[OTHER_STACK_BYTES];
	ucontext_t here, there;

	milliseconds = a;
	REQUIRE(!getcontext(&there));
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, burn, 0);
	REQUIRE(!swapcontext(&here, &there));
}

/* Stacks that are unmapped, the kernel's, misaligned, and a loop of frames. */
PROBED void wild(long a, long b)
{
	static void *loop[2] = { loop, (char *)with_frame_pointer_end - 2 };
	void *const stacks[] = { NULL, (void *)-4096L, (char *)loop + 3, loop };

	FOR_MILLISECONDS(a)
	for (int i = 0; i < 4; i++)
		on_wild_stack(stacks[i], TURNS);
}

PROBED void lying(long a, long b)
{
	FOR_MILLISECONDS(a)
	{
		with_endless_table(NULL, TURNS);
		with_looping_table(NULL, TURNS);
	}
}

PROBED void nothing(void)
{
	STAY();
}

PROBED void calls_pushing(void)
{
	pushing(nothing);
	STAY();
}

PROBED void probed(long a, long b)
{
	FOR_MILLISECONDS(a)
	for (int i = 0; i < 100; i++)
		stepped(calls_pushing);
}

PROBED void under_probe(long a, long b)
{
	milliseconds = a;
	pushing(burn);
	STAY();
}

PROBED void *worker(void *unused)
{
	burn();
	return (void *)(long)gettid(); /* NOLINT(performance-no-int-to-ptr) */
}

/* B threads at once. Prints their ids. */
PROBED void threads(long a, long b)
{
	pthread_t ids[MAX_THREADS];
	void *tid;

	milliseconds = a;
	for (long i = 0; i < b; i++)
		REQUIRE(!pthread_create(&ids[i], NULL, worker, NULL));
	for (long i = 0; i < b; i++) {
		REQUIRE(!pthread_join(ids[i], &tid));
		printf("%ld\n", (long)tid);
	}
}

/* B children in turn, each of which works both before and after an exec. Prints their ids. */
PROBED void children(long a, long b)
{
	char argument[32];

	milliseconds = a;
	snprintf(argument, sizeof(argument), "%ld", a);
	for (long i = 0; i < b; i++) {
		pid_t child = fork();
		int status;

		if (!child) {
			burn();
			execl("/proc/self/exe", "frames", argument, NULL);
		}
		REQUIRE(waitpid(child, &status, 0) == child && !status);
		printf("%d\n", child);
	}
}

int main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "plain", plain },
		{ "deep", deep },
		{ "realigned", realigned },
		{ "signalled", signalled },
		{ "in_vdso", in_vdso },
		{ "in_kernel", in_kernel },
		{ "without_table", without_table },
		{ "hidden", hidden },
		{ "generated", generated },
		{ "coroutine", coroutine },
		{ "wild", wild },
		{ "lying", lying },
		{ "probed", probed },
		{ "under_probe", under_probe },
		{ "threads", threads },
		{ "children", children },
	};

	if (argc == 1)
		return (int)opaque(SERVE(commands));
	plain(strtol(argv[1], NULL, 10), 0);
	return 0;
}
