// SPDX-License-Identifier: MIT
/*
 * Calls `work` from threads, children and new images. Most commands take the number of calls to
 * make at once. A new thread, child or image that takes over the commands says "ready".
 */
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/wait.h>

#include "ledger.h"

static int take_commands(long calls_first);

static char *next_program;
static pthread_t parked, predecessor;
static sem_t woken;
static long thread_calls;

PROBED long work(long value)
{
	return opaque(value);
}

PROBED long forks(long i)
{
	return opaque(fork() ? i : -1);
}

static void call_work(long count, long unused)
{
	call_and_log(work, count);
}

static pthread_t start_thread(void *(*run)(void *), long count)
{
	pthread_t thread;

	thread_calls = count;
	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	return thread;
}

static void *work_when_woken(void *unused)
{
	while (sem_wait(&woken))
		;
	call_work(thread_calls, 0);
	return NULL;
}

static void park(long count, long unused)
{
	parked = start_thread(work_when_woken, count);
}

static void wake(long unused_a, long unused_b)
{
	sem_post(&woken);
	pthread_join(parked, NULL);
}

static void work_on_new_thread(long count, long unused)
{
	park(count, 0);
	wake(0, 0);
}

static void *succeed(void *unused)
{
	pthread_join(predecessor, NULL);
	exit(take_commands(thread_calls));
}

/* The thread that takes commands exits; the first time, that is the main thread. */
static void hand_over(long count, long unused)
{
	predecessor = pthread_self();
	start_thread(succeed, count);
	pthread_exit(NULL);
}

static char **next_command_line(long count)
{
	static char calls[24];
	static char *words[4];

	snprintf(calls, sizeof(calls), "%ld", count);
	words[0] = words[1] = next_program;
	words[2] = calls;
	return words;
}

static void exec(long count, long unused)
{
	REQUIRE(execv(next_program, next_command_line(count)) == 0);
}

static void *exec_here(void *unused)
{
	exec(thread_calls, 0);
	return NULL;
}

static void exec_from_thread(long count, long unused)
{
	pthread_join(start_thread(exec_here, count), NULL);
}

static void reap(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) > 0 && status == 0);
}

static void fork_child(long count, long unused)
{
	pid_t child = fork();

	if (!child)
		exit(take_commands(count));
	reap(child);
}

/* The child shares this memory until its exec, as after vfork. */
static void spawn_child(long count, long unused)
{
	pid_t child;

	REQUIRE(!posix_spawn(&child, next_program, NULL, NULL, next_command_line(count), environ));
	reap(child);
}

static void fork_inside(long count, long unused)
{
	for (long i = 0; i < count; i++) {
		if (forks(i) != i)
			_exit(0);
		reap(-1);
	}
}

static void print_ids(long unused_a, long unused_b)
{
	printf("%d\n%d\n", getpid(), gettid());
}

static void leave(long unused_a, long unused_b)
{
	exit(0);
}

static int take_commands(long calls_first)
{
	static const struct command commands[] = {
		{ "work", call_work },
		{ "park", park },
		{ "wake", wake },
		{ "thread", work_on_new_thread },
		{ "hand_over", hand_over },
		{ "exec", exec },
		{ "thread_exec", exec_from_thread },
		{ "fork", fork_child },
		{ "spawn", spawn_child },
		{ "fork_inside", fork_inside },
		{ "ids", print_ids },
		{ "leave", leave },
	};

	call_work(calls_first, 0);
	return SERVE(commands);
}

/* family [NEXT_PROGRAM [CALLS_FIRST]] */
int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	next_program = argv[argc > 1];
	sem_init(&woken, 0, 0);
	return take_commands(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
}
