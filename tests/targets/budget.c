// SPDX-License-Identifier: MIT

/*
 * Workloads for a budget. Each answers: calls, rare calls, its worst second, CPU time, and its
 * worst second without stalls.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, used))
/* A push first, so that the entry is not single-stepped. */
#define KEEP_FRAME() __asm__ volatile("" ::: "rbx", "memory")
#define US 1000LL
#define MS 1000000LL
#define MAX_THREADS 16
#define SLOTS 4096
#define SLOT_NS (10 * MS)
#define LOOKS_PER_CLOCK 16
#define MAX_TIMED_BATCHES 65536

static int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void spin_until(int64_t end_ns)
{
	while (now_ns(CLOCK_MONOTONIC) < end_ns)
		continue;
}

static void sleep_ns(int64_t ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

/* About 100 ns. */
PROBED uint64_t hot(uint64_t value)
{
	KEEP_FRAME();
	for (int i = 0; i < 64; i++) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

PROBED void rare(void)
{
	KEEP_FRAME();
}

/* Open across many pauses of `hot`. */
PROBED void rare_and_long(void (*work)(void))
{
	KEEP_FRAME();
	work();
	KEEP_FRAME();
}

/* Returns its argument, so that a row which joins two calls shows. */
PROBED int64_t echo(int64_t number, int64_t nap_ns)
{
	KEEP_FRAME();
	if (nap_ns)
		sleep_ns(nap_ns);
	__asm__ volatile("" : "+r"(number));
	return number;
}

PROBED void turn(int64_t number)
{
	KEEP_FRAME();
	__asm__ volatile("" : : "r"(number));
}

PROBED void opening(int64_t key, int64_t number)
{
	__asm__ volatile("" : : "r"(key), "r"(number) : "rbx");
}

PROBED void closing(int64_t key, int64_t number)
{
	__asm__ volatile("nop" : : "r"(key), "r"(number) : "rbx");
}

PROBED void witness(int64_t number)
{
	__asm__ volatile("nop; nop" : : "r"(number) : "rbx");
}

/* cold_000 to cold_999, eight bytes apart. */
void cold_000(void);
__asm__(".text\n.balign 8\n"
	".irpc a,0123456789\n.irpc b,0123456789\n.irpc c,0123456789\n"
	".globl cold_\\a\\b\\c\n.type cold_\\a\\b\\c, @function\n"
	"cold_\\a\\b\\c: push %rbx; pop %rbx; ret\n"
	".size cold_\\a\\b\\c, 3\n.balign 8\n"
	".endr\n.endr\n.endr");

static void call_cold(int64_t number)
{
	((void (*)(void))((const char *)cold_000 + 8 * (number % 1000)))();
}

static int64_t start_ns, end_ns;
static atomic_llong calls, rare_calls;
/* By slot of wall time: the CPU time spent while `hot` had a breakpoint, and all of it. */
static atomic_llong probed_ns[SLOTS], used_ns[SLOTS];
/* The batches of calls that made up that time: how many in each slot, and how long they took. */
static atomic_llong probed_batches[SLOTS], timed_batches;
static int64_t batch_ns[MAX_TIMED_BATCHES];

static bool goes_on(void)
{
	return now_ns(CLOCK_MONOTONIC) < end_ns;
}

static bool has_breakpoint(void)
{
	return *(const volatile uint8_t *)hot == 0xcc;
}

static void call_hot_until(int64_t until_ns)
{
	int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID), wall_ns, count = 0;

	while ((wall_ns = now_ns(CLOCK_MONOTONIC)) < until_ns) {
		int64_t slot = (wall_ns - start_ns) / SLOT_NS % SLOTS, before_ns = cpu_ns;
		bool is_probed = has_breakpoint();

		for (int i = 0; i < LOOKS_PER_CLOCK; i++)
			hot(count++);
		cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
		used_ns[slot] += cpu_ns - before_ns;
		if (!is_probed || !has_breakpoint())
			continue;
		probed_ns[slot] += cpu_ns - before_ns;
		probed_batches[slot]++;
		batch_ns[timed_batches++ % MAX_TIMED_BATCHES] = cpu_ns - before_ns;
	}
	calls += count;
}

static void call_hot_for_a_while(void)
{
	call_hot_until(now_ns(CLOCK_MONOTONIC) + 100 * MS);
}

static void mixed(int64_t unused)
{
	(void)unused;
	while (goes_on()) {
		rare_and_long(call_hot_for_a_while);
		rare();
		rare_calls++;
	}
}

static void wide(int64_t unused)
{
	(void)unused;
	for (int i = 0; i < 1000; i++, rare_calls++) {
		call_hot_until(start_ns + (end_ns - start_ns) * i / 1000);
		call_cold(i);
	}
}

static void all_hot(int64_t functions)
{
	while (goes_on())
		for (int i = 0; i < functions; i++, calls++)
			call_cold(i);
}

static void flat(int64_t unused)
{
	uint64_t value = 0;

	(void)unused;
	for (; goes_on(); calls += 64)
		for (int i = 0; i < 64; i++)
			value = hot(value);
}

/* A call every `gap_us` that it runs, in the first `busy_ms` of every 100. */
static void in_spells(int64_t gap_us, int64_t busy_ms)
{
	for (int64_t at_ns; (at_ns = now_ns(CLOCK_MONOTONIC)) < end_ns;) {
		int64_t phase_ns = (at_ns - start_ns) % (100 * MS);

		if (phase_ns >= busy_ms * MS) {
			sleep_ns(100 * MS - phase_ns);
			continue;
		}
		hot(calls++);
		spin_until(at_ns + gap_us * US);
	}
}

static void paced(int64_t gap_us)
{
	in_spells(gap_us, 100);
}

static void spells(int64_t gap_us)
{
	in_spells(gap_us, 20);
}

/* One thread calls flat out, and the others nap inside their calls. */
static void echoes(int64_t nap_us)
{
	static atomic_int threads;
	bool naps = threads++;

	while (goes_on())
		echo(++calls, naps ? nap_us * US : 0);
}

/* Every span has the same key, and only `number` tells them apart. */
static void turns(int64_t witness_every)
{
	for (int64_t number = 1; goes_on(); number++, calls++) {
		turn(number);
		opening(1, number);
		if (number % witness_every == 0) {
			witness(number);
			rare_calls++;
		}
		closing(1, number);
	}
}

static const struct {
	const char *name;
	void (*run)(int64_t);
} workloads[] = {
	{ "mixed", mixed }, { "wide", wide },	  { "all_hot", all_hot }, { "flat", flat },
	{ "paced", paced }, { "spells", spells }, { "echoes", echoes },	  { "turns", turns },
};

static void (*workload)(int64_t);
static long long parameter;

static void *run_thread(void *unused)
{
	workload(parameter);
	return unused;
}

static int compare_times(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* An emulated CPU's clock runs on while its host is busy elsewhere. The quick batches escape that.
 */
static int64_t unstalled_batch_ns(void)
{
	size_t count = timed_batches < MAX_TIMED_BATCHES ? timed_batches : MAX_TIMED_BATCHES;

	qsort(batch_ns, count, sizeof(batch_ns[0]), compare_times);
	return count ? batch_ns[count / 10] : 0;
}

/* The worst second's share of `amounts`, in hundredths of a percent, as --budget defines it. */
static int64_t worst_second(const atomic_llong *amounts, int64_t unit_ns)
{
	int64_t worst = 0;

	for (int first = 0; first <= (end_ns - start_ns) / SLOT_NS && first + 100 < SLOTS;
	     first++) {
		int64_t probed = 0, used = 0, share;

		for (int i = first; i < first + 100; i++) {
			probed += amounts[i] * unit_ns;
			used += used_ns[i];
		}
		share = probed * 10000 / (used > 1000 * MS ? used : 1000 * MS);
		worst = share > worst ? share : worst;
	}
	return worst;
}

static void run(int thread_count, long long length_ms)
{
	pthread_t threads[MAX_THREADS];
	int64_t cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);

	calls = rare_calls = timed_batches = 0;
	for (int i = 0; i < SLOTS; i++)
		probed_ns[i] = used_ns[i] = probed_batches[i] = 0;
	start_ns = now_ns(CLOCK_MONOTONIC);
	end_ns = start_ns + length_ms * MS;
	for (int i = 1; i < thread_count; i++)
		pthread_create(&threads[i], NULL, run_thread, NULL);
	run_thread(NULL);
	for (int i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("%lld %lld %lld %lld %lld\n", (long long)calls, (long long)rare_calls,
	       (long long)worst_second(probed_ns, 1),
	       (long long)(now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns),
	       (long long)worst_second(probed_batches, unstalled_batch_ns()));
	fflush(stdout);
}

/*
 * A line is `WORKLOAD MILLISECONDS THREADS PARAMETER`; with 0 threads it runs in a child. The
 * workload `leave` ends the thread that reads the lines, and another takes over.
 */
static void *serve(void *unused)
{
	pthread_t successor;
	long long length_ms;
	int thread_count;
	char name[16];

	puts("ready");
	fflush(stdout);
	while (scanf("%15s %lld %d %lld", name, &length_ms, &thread_count, &parameter) == 4) {
		if (!strcmp(name, "leave") && !pthread_create(&successor, NULL, serve, unused))
			pthread_exit(NULL);
		workload = NULL;
		for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++)
			if (!strcmp(workloads[i].name, name))
				workload = workloads[i].run;
		if (!workload || thread_count > MAX_THREADS)
			exit(2);
		if (thread_count) {
			run(thread_count, length_ms);
		} else if (!fork()) {
			sleep_ns(200 * MS);
			run(1, length_ms);
			_exit(0);
		}
		wait(NULL);
	}
	exit(0);
}

int main(void)
{
	serve(NULL);
}
