/* SPDX-License-Identifier: MIT */
/* Functions with known counts. Each returns its own measure of them. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "serve.h"

#define PAGE_BYTES 4096
#define MAX_THREADS 8
#define STACK_BYTES 65536

static char *fresh_pages(long pages)
{
	char *memory = mmap(NULL, (pages + 1) * PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	madvise(memory, (pages + 1) * PAGE_BYTES, MADV_NOHUGEPAGE);
	return memory;
}

static void move_to_next_cpu(const cpu_set_t *allowed)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	REQUIRE(!sched_setaffinity(0, sizeof(one), &one));
}

static cpu_set_t allowed;

/* Between pages it sleeps and moves, `hops` times in all, while other threads fault too. */
PROBED long touch(long pages, long hops)
{
	char *memory = fresh_pages(pages);

	for (long page = 0; page < pages; page++) {
		memory[page * PAGE_BYTES] = 1;
		if (page >= hops)
			continue;
		usleep(200);
		move_to_next_cpu(&allowed);
	}
	return opaque(pages);
}

/* Its own page comes after those of the calls inside it. */
PROBED long descend(long levels, char *memory)
{
	long below = levels > 1 ? opaque(descend(levels - 1, memory + PAGE_BYTES)) : 0;

	*memory = 1;
	return below + 1;
}

PROBED long populate(long pages)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	REQUIRE(mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_minflt - before.ru_minflt;
}

static sigjmp_buf after_fault;

static void skip_fault(int signal)
{
	siglongjmp(after_fault, 1);
}

/* Its faults all fail. */
PROBED long trespass(volatile char *forbidden)
{
	if (!sigsetjmp(after_fault, 1))
		*forbidden = 1;
	return opaque(0);
}

/* Returns how many of its faults were major. */
PROBED long read_page(const volatile char *page)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	opaque(*page);
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_majflt - before.ru_majflt;
}

/*
 * Each reads its page before its first instruction that the kernel emulates. The filling keeps out
 * of reach the start-up code, which has no sizes, so that a byte of it may pass for a jump to here.
 */
__asm__(".text\n"
	".fill 128, 1, 0xcc\n"
	".globl loads_first, locks_first\n"
	".type loads_first, @function\n"
	"loads_first: mov (%rdi), %rax; push %rbx; pop %rbx; ret\n"
	".size loads_first, . - loads_first\n"
	".type locks_first, @function\n"
	"locks_first: lock incq (%rdi); push %rbx; pop %rbx; ret\n"
	".size locks_first, . - locks_first\n");

long loads_first(char *page);
long locks_first(char *page);

static void do_access_first(long times, long unused)
{
	while (times--) {
		loads_first(fresh_pages(1));
		locks_first(fresh_pages(1));
	}
}

static int open_event(int type, int config)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type,
		.config = config,
		.exclude_kernel = type == PERF_TYPE_HARDWARE,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

	REQUIRE(fd >= 0);
	return fd;
}

static long read_event(int fd)
{
	long count;

	REQUIRE(read(fd, &count, sizeof(count)) == sizeof(count));
	return count;
}

/* By a perf event on this thread alone. */
PROBED long wander(int fd)
{
	long before = read_event(fd);

	touch(50, 20);
	/* Long enough to dwarf the switches, which only the scheduler's clock charges to us. */
	for (long turn = 0; turn < 20000000; turn++)
		opaque(turn);
	return opaque(read_event(fd) - before);
}

static jmp_buf outside;
static ucontext_t resumer, coroutine;

PROBED long escape(long pages)
{
	if (touch(pages, 0))
		longjmp(outside, 1);
	return 0;
}

PROBED long change_threads(void)
{
	swapcontext(&coroutine, &resumer);
	return opaque(0);
}

static void *resume(void *unused)
{
	swapcontext(&resumer, &coroutine);
	return NULL;
}

static void run_coroutine(void)
{
	opaque(change_threads());
	setcontext(&resumer);
}

static void *touch_in_thread(void *number)
{
	/* The first call also faults in the thread's stack. */
	opaque(touch(1, 1));
	for (long call = 0; call < 3; call++)
		opaque(touch(100 * *(long *)number + call, 10));
	return NULL;
}

static void do_touch(long pages, long hops)
{
	opaque(touch(pages, hops));
}

static void do_populate(long pages, long unused)
{
	opaque(populate(pages));
}

static void do_trespass(long times, long unused)
{
	char *forbidden = fresh_pages(1);

	REQUIRE(!mprotect(forbidden, PAGE_BYTES, PROT_NONE));
	signal(SIGSEGV, skip_fault);
	while (times--)
		opaque(trespass(forbidden));
}

/* The faults are major unless the folder is in memory. */
static void do_read_page(long times, long unused)
{
	int fd = open("page", O_RDWR | O_CREAT, 0600);

	REQUIRE(write(fd, "x", 1) == 1 && !fsync(fd));
	while (times--) {
		char *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

		REQUIRE(page != MAP_FAILED && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
		opaque(read_page(page));
		munmap(page, PAGE_BYTES);
	}
	close(fd);
}

static void do_threads(long count, long unused)
{
	pthread_t threads[MAX_THREADS];
	long numbers[MAX_THREADS];

	for (long i = 0; i < count; i++) {
		numbers[i] = i + 1;
		REQUIRE(!pthread_create(&threads[i], NULL, touch_in_thread, &numbers[i]));
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void do_descend(long levels, long unused)
{
	opaque(descend(levels, fresh_pages(levels)));
}

static void do_wander(long type, long config)
{
	int fd = open_event((int)type, (int)config);

	for (int call = 0; call < 5; call++)
		opaque(wander(fd));
	close(fd);
}

static void do_escape(long pages, long unused)
{
	if (!setjmp(outside))
		opaque(escape(pages));
}

static void do_change_threads(long a, long b)
{
	static char stack[STACK_BYTES];
	pthread_t thread;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine, run_coroutine, 0);
	resume(NULL);
	REQUIRE(!pthread_create(&thread, NULL, resume, NULL));
	pthread_join(thread, NULL);
}

int main(void)
{
	static const struct command commands[] = {
		{ "touch", do_touch },
		{ "populate", do_populate },
		{ "trespass", do_trespass },
		{ "read_page", do_read_page },
		{ "access_first", do_access_first },
		{ "threads", do_threads },
		{ "descend", do_descend },
		{ "wander", do_wander },
		{ "escape", do_escape },
		{ "change_threads", do_change_threads },
	};

	REQUIRE(!sched_getaffinity(0, sizeof(allowed), &allowed));
	return SERVE(commands);
}
