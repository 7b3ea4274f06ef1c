// SPDX-License-Identifier: MIT
/* Plain C that changes after attach: it loads the library in argv[1], or confines itself. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "ledger.h"

#define SYSCALL_URETPROBE 335

typedef long callback(long);

static const char *library_path;
static void *library;

PROBED long identity(long value)
{
	return opaque(value);
}

static callback *volatile inside_f = identity;

/* Harmless for as long as the process holds no code that makes the pointer harmful. */
PROBED long f(long value)
{
	return opaque(inside_f(value));
}

/* Proven harmless, yet a signal's handler can come while it runs. */
PROBED long awaits(const volatile long *flag)
{
	long result = opaque(1);

	while (!*flag)
		result = opaque(result);
	return result;
}

static void *find(const char *name)
{
	void *symbol = dlsym(library, name);

	REQUIRE(symbol != NULL);
	return symbol;
}

static void call_f(long count, long unused)
{
	call_and_log(f, count);
}

static void call_plugin(long count, long unused)
{
	call_and_log(find("plugin_work"), count);
}

/* Hands `f` to the library, which calls it and is called by it. */
static void let_plugin_drive(long count, long unused)
{
	void (*drive)(callback *, long) = find("plugin_drive");

	inside_f = find("plugin_inside");
	drive(f, count);
	inside_f = identity;
}

static void load(long work_at_once, long drive_at_once)
{
	library = dlopen(library_path, RTLD_NOW);
	REQUIRE(library != NULL);
	if (work_at_once)
		call_plugin(work_at_once, 0);
	if (drive_at_once)
		let_plugin_drive(drive_at_once, 0);
}

static void let_plugin_interrupt(long count, long unused)
{
	void (*interrupt)(long) = find("plugin_interrupt");

	interrupt(count);
}

static int worker;

/* The worker calls `f` as often as it is told, and ends with its parent. */
static void start_worker(long unused_a, long unused_b)
{
	int ends[2];
	long count;

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	worker = ends[0];
	if (fork()) {
		close(ends[1]);
		return;
	}
	close(worker);
	while (read(ends[1], &count, sizeof(count)) == sizeof(count)) {
		call_f(count, 0);
		REQUIRE(write(ends[1], "", 1) == 1);
	}
	_exit(0);
}

static void call_f_in_worker(long count, long unused)
{
	char done;

	REQUIRE(write(worker, &count, sizeof(count)) == sizeof(count));
	REQUIRE(read(worker, &done, 1) == 1);
}

static void unload(long unused_a, long unused_b)
{
	REQUIRE(dlclose(library) == 0);
}

/* Like a list of allowed calls that was written before uretprobes had one of their own. */
static void confine(long count_at_once, long unused)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
	call_f(count_at_once, 0);
}

/* Inlined, since a function that enables the shadow stack cannot return. */
static inline __attribute__((always_inline)) long enable_shadow_stack(void)
{
	const long arch_shstk_enable = 0x5001, arch_shstk_shstk = 1;
	long result = SYS_arch_prctl;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(arch_shstk_enable), "S"(arch_shstk_shstk)
			 : "rcx", "r11", "memory");
	return result;
}

int main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "f", call_f },
		{ "load", load },
		{ "unload", unload },
		{ "work", call_plugin },
		{ "drive", let_plugin_drive },
		{ "interrupt", let_plugin_interrupt },
		{ "fork", start_worker },
		{ "worker", call_f_in_worker },
		{ "confine", confine },
	};

	setvbuf(stdout, NULL, _IOLBF, 0);
	library_path = argv[1];
	if (getenv("SHADOW_STACK"))
		puts(enable_shadow_stack() ? "refused" : "enabled");
	exit(SERVE(commands));
}
