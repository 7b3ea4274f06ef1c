// SPDX-License-Identifier: MIT
/* Gives a capture every kind of content, and prints its own account of it as JSON. */
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

#define PAGE_BYTES 4096
#define COUNTED(name) (calls.name++)

static struct {
	long turn, job, order, check, touch, decline, forward, linger, tick, submit, finish, move;
	long compute, stall;
} calls;
static long checks_odd, stall_ns, generated_ns, inlined_ns;
static jmp_buf declined;
static sem_t lingering;

PROBED long turn(void)
{
	return opaque(COUNTED(turn));
}

PROBED long order(long change, unsigned long mask, const char *item)
{
	COUNTED(order);
	return opaque(change * 2);
}

PROBED long check(long number)
{
	COUNTED(check);
	if (number % 2)
		opaque(++checks_odd);
	return opaque(number);
}

PROBED void touch(char *memory, long pages)
{
	COUNTED(touch);
	for (long page = 0; page < pages; page++)
		((volatile char *)memory)[page * PAGE_BYTES] = 1;
}

PROBED void decline(void)
{
	COUNTED(decline);
	longjmp(declined, 1);
}

PROBED long elsewhere(long number)
{
	return opaque(number);
}

PROBED long never(long number)
{
	return opaque(number + 1);
}

PROBED long forward(long number)
{
	COUNTED(forward);
	return elsewhere(number);
}

PROBED void *linger(void *unused)
{
	COUNTED(linger);
	sem_post(&lingering);
	for (;;)
		pause();
}

PROBED long tick(void)
{
	return opaque(COUNTED(tick));
}

PROBED long submit(long ticket)
{
	return opaque(COUNTED(submit));
}

PROBED long finish(long ticket)
{
	return opaque(COUNTED(finish));
}

PROBED long move(long parcel, const char *place)
{
	return opaque(COUNTED(move));
}

PROBED long stall(long milliseconds)
{
	COUNTED(stall);
	return opaque(usleep(milliseconds * 1000));
}

static char items[][PAGE_BYTES + 8] = { "", "", "caf\xe9", "thé", "a,\"b\"", "" };

/* The first of each six is too long to keep, the second cannot be read, the third is not UTF-8. */
PROBED long job(long number)
{
	char *memory = mmap(NULL, 4L * PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	COUNTED(job);
	REQUIRE(memory != MAP_FAILED);
	submit(number);
	order(number - 10, ~0UL - number, number % 6 == 1 ? NULL : items[number % 6]);
	check(number);
	touch(memory, number % 4);
	finish(number);
	return opaque(munmap(memory, 4L * PAGE_BYTES));
}

static inline __attribute__((always_inline)) void inlined_loop(long turns)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

/* Not probed, so that its branches are not either. */
PROBED void spin(void (*generated)(long), long milliseconds)
{
	long *spent_ns = generated ? &generated_ns : &inlined_ns;
	long start_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);

	while (*spent_ns < milliseconds * 1000000) {
		if (generated)
			generated(1000000);
		else
			inlined_loop(1000000);
		*spent_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
}

PROBED long compute(void (*generated)(long), long milliseconds)
{
	COUNTED(compute);
	spin(generated, milliseconds);
	return opaque(0);
}

static void run_compute(long milliseconds, long unused)
{
	/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
	static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	REQUIRE(code != MAP_FAILED && map);
	memcpy(code, loop, sizeof(loop));
	fprintf(map, "%lx %zx generated_loop\na damaged line\n", (long)code, sizeof(loop));
	REQUIRE(!fclose(map));
	compute((void (*)(long))code, milliseconds);
	compute(NULL, milliseconds);
}

static void run_jobs(long count, long unused)
{
	memset(items[0], 'x', sizeof(items[0]) - 1);
	/* A page that was never touched cannot be read. */
	for (int item = 0; item < 6; item++)
		REQUIRE(opaque(items[item][0]) != 1 && opaque(items[item][8]) != 1);
	for (long number = 0; number < count; number++)
		job(number);
}

static void run_turns(long count, long unused)
{
	while (count--) {
		turn();
		forward(count);
		if (!setjmp(declined))
			decline();
	}
}

static void run_moves(long parcels, long unused)
{
	static char places[][8] = { "packed", "sent", "arrived" };

	for (int place = 0; place < 3; place++)
		for (long parcel = 0; parcel < parcels && opaque(places[place][0]); parcel++)
			move(parcel, places[place]);
}

static void run_listen(long port, long unused)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	REQUIRE(!bind(fd, (const struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1));
	close(fd);
}

static void run_ticks(long count, long milliseconds)
{
	long end_ns = read_clock(CLOCK_MONOTONIC) + milliseconds * 1000000;

	while (count-- > 0 || read_clock(CLOCK_MONOTONIC) < end_ns)
		tick();
}

static void run_stall(long milliseconds, long unused)
{
	long start_ns = read_clock(CLOCK_MONOTONIC);

	stall(milliseconds);
	stall_ns = read_clock(CLOCK_MONOTONIC) - start_ns;
}

static void run_linger(long a, long b)
{
	pthread_t thread;

	REQUIRE(!sem_init(&lingering, 0, 0) && !pthread_create(&thread, NULL, linger, NULL));
	REQUIRE(!sem_wait(&lingering));
}

static void run_fork(long a, long b)
{
	pid_t child = fork();

	if (!child)
		_exit(usleep(100000));
	REQUIRE(waitpid(child, NULL, 0) == child);
}

static void run_submit(long ticket, long unused)
{
	submit(ticket);
}

static void run_finish(long ticket, long unused)
{
	finish(ticket);
}

static void account(long a, long b)
{
#define SHOW(name) printf("\"" #name "\": %ld, ", calls.name)
	printf("{\"calls\": {");
	SHOW(turn), SHOW(job), SHOW(order), SHOW(check), SHOW(touch), SHOW(decline), SHOW(forward);
	SHOW(linger), SHOW(tick), SHOW(submit), SHOW(finish), SHOW(move), SHOW(compute);
	printf("\"stall\": %ld}, \"oddChecks\": %ld, \"stallNs\": %ld, \"generatedNs\": %ld, \"inlinedNs\": %ld}\n",
	       calls.stall, checks_odd, stall_ns, generated_ns, inlined_ns);
}

int main(void)
{
	static const struct command commands[] = {
		{ "jobs", run_jobs },	  { "turns", run_turns },   { "compute", run_compute },
		{ "moves", run_moves },	  { "listen", run_listen }, { "ticks", run_ticks },
		{ "stall", run_stall },	  { "linger", run_linger }, { "fork", run_fork },
		{ "submit", run_submit }, { "finish", run_finish }, { "account", account },
	};

	return SERVE(commands);
}
