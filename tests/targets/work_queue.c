// SPDX-License-Identifier: MIT
/* Turns of a loop, calls of chosen lengths, and jobs that one thread hands to another. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <unistd.h>

#include "serve.h"

#define MAX_JOBS 64
#define LONGEST_NAME 5000

static sem_t queued;
static jmp_buf escape;

#define now_ns() read_clock(CLOCK_MONOTONIC)

PROBED long work(long id, long sleep_us, const char *name)
{
	if (sleep_us)
		usleep(sleep_us);
	return opaque(id + name[0] - name[0]);
}

PROBED long turn(long id, long inner_turns)
{
	long sum = work(id, 0, "before");

	if (inner_turns < 0)
		longjmp(escape, 1);
	if (inner_turns)
		sum += turn(id + 1, inner_turns - 1);
	return opaque(sum + work(id, 0, "after"));
}

PROBED long submit(long job, const char *name)
{
	return opaque(job + name[0] - name[0]);
}

PROBED long complete(long status, long job)
{
	return opaque(job + status);
}

PROBED long nest(long levels, const char *name)
{
	char inner[16];

	snprintf(inner, sizeof(inner), "level %ld", levels - 1);
	return opaque((levels > 1 ? nest(levels - 1, inner) : 0) + 1 + name[0] - name[0]);
}

/* Every `period`th call sleeps for 30 ms. */
static void do_work(long count, long period)
{
	char name[32];

	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "work %ld", i);
		REQUIRE(work(i, period && i % period == 0 ? 30000 : 0, name) == i);
	}
}

static void work_on_long_name(long length, long unused)
{
	static char name[LONGEST_NAME + 1];

	memset(name, 'x', length);
	name[length] = '\0';
	work(length, 0, name);
}

static void take_turns(long count, long inner_turns)
{
	for (volatile long i = 0; i < count; i++) {
		if (!setjmp(escape))
			turn(100 * i, inner_turns);
		work(-1, 0, "between");
	}
}

static void do_nest(long levels, long unused)
{
	char name[16];

	snprintf(name, sizeof(name), "level %ld", levels);
	REQUIRE(nest(levels, name) == levels);
}

/* Newest first, so that only the key can pair them. */
static void *complete_jobs(void *count)
{
	while (sem_wait(&queued))
		;
	for (long job = *(long *)count - 1; job >= 0; job--) {
		long before;

		usleep(2000);
		before = now_ns();
		complete(200, job);
		printf("end %ld %ld %ld\n", job, before, now_ns());
	}
	return NULL;
}

static void hand_over(long count, long unused)
{
	pthread_t worker;
	char name[32];

	REQUIRE(count <= MAX_JOBS && pthread_create(&worker, NULL, complete_jobs, &count) == 0);
	for (long job = 0; job < count; job++) {
		long before = now_ns();

		snprintf(name, sizeof(name), "job %ld", job);
		submit(job, name);
		printf("begin %ld %ld %ld\n", job, before, now_ns());
	}
	sem_post(&queued);
	pthread_join(worker, NULL);
}

static void submit_jobs(long count, long first)
{
	for (long job = first; job < first + count; job++)
		submit(job, "");
}

static void complete_job(long job, long unused)
{
	complete(0, job);
}

int main(void)
{
	static const struct command commands[] = {
		{ "work", do_work },	      { "name", work_on_long_name },
		{ "turns", take_turns },      { "nest", do_nest },
		{ "hand_over", hand_over },   { "submit", submit_jobs },
		{ "complete", complete_job },
	};

	sem_init(&queued, 0, 0);
	return SERVE(commands);
}
