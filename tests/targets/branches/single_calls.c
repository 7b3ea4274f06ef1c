/* SPDX-License-Identifier: MIT */
/*
 * The command NAME N makes one call of NAME with N. Link it ahead of paths.c, whose functions it
 * calls and whose main() it replaces.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

long loops(long turns);
long table(long key);
long outer(long value);
long indirect(long value);
long recurse(long depth);
long tail(long value);
long with_cold(long value);
long count_down(long turns);

/* Its loop goes back to its first instruction. */
__asm__(".text\n"
	".type count_down, @function\n"
	"count_down:\n"
	".cfi_startproc\n"
	"	sub $1, %rdi\n"
	"	jg count_down\n"
	"	mov %rdi, %rax\n"
	"	ret\n"
	".cfi_endproc\n"
	".size count_down, . - count_down\n");

static jmp_buf escape;

PROBED long leaves(long value)
{
	if (opaque(value) & 1)
		longjmp(escape, 1);
	return loops(value) + 1;
}

PROBED long catches(long value)
{
	if (setjmp(escape))
		return loops(2) - 1;
	return leaves(value) + 1;
}

static void on_signal(int number)
{
	opaque(loops(3));
}

PROBED long signalled(long value)
{
	raise(SIGUSR1);
	return loops(value) + 1;
}

#define COMMAND(name)                                   \
	static void run_##name(long value, long unused) \
	{                                               \
		printf("%ld\n", name(value));           \
	}

COMMAND(loops)
COMMAND(table)
COMMAND(outer)
COMMAND(indirect)
COMMAND(recurse)
COMMAND(tail)
COMMAND(with_cold)
COMMAND(count_down)
COMMAND(catches)
COMMAND(signalled)

static void *serve_commands(void *unused);

/* A new thread takes the commands, until `leave`. It first prints its id. */
static void start_thread(long a, long b)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, serve_commands, NULL) == 0);
	pthread_join(thread, NULL);
}

/* A child takes the commands. It first prints its id. */
static void start_child(long a, long b)
{
	if (fork())
		wait(NULL);
	else
		printf("%d\n", getpid());
}

static void start_again(long a, long b)
{
	REQUIRE(execl("/proc/self/exe", "again", NULL) == 0);
}

static void leave_thread(long a, long b)
{
	pthread_exit(NULL);
}

static void *serve_commands(void *unused)
{
	static const struct command commands[] = {
		{ "loops", run_loops },		{ "table", run_table },
		{ "outer", run_outer },		{ "indirect", run_indirect },
		{ "recurse", run_recurse },	{ "tail", run_tail },
		{ "with_cold", run_with_cold }, { "count_down", run_count_down },
		{ "catches", run_catches },	{ "signalled", run_signalled },
		{ "thread", start_thread },	{ "leave", leave_thread },
		{ "fork", start_child },	{ "exec", start_again },
	};

	if (gettid() != getpid())
		printf("%d\n", gettid());
	SERVE(commands);
	return NULL;
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	serve_commands(NULL);
	return 0;
}
