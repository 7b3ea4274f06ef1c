/* SPDX-License-Identifier: MIT */
/*
 * The reference for branch edges: single-steps the calls of up to four functions in a running
 * process, and prints each branch. It shares no code with uprof, not even the decoder.
 *
 *     stepper PID OUTPUT ADDRESS...
 *
 * Debug registers catch the entries, so the code is never changed. The lines of OUTPUT are
 * "TID KIND FROM TO SP" in hex, where SP is the stack pointer before the branch. The outermost call
 * starts with the kind "enter", from its return address, and ends with "leave".
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define MAX_FUNCTIONS 4
#define MAX_THREADS 1024

struct thread {
	unsigned long slot; /* of the outermost call; 0 outside */
	unsigned long ip, sp;
	pid_t tid;
	bool enters_handler;
};

static struct thread threads[MAX_THREADS];
static unsigned long entries[MAX_FUNCTIONS];
static int thread_count, entry_count;
static FILE *output;

static bool is_prefix(unsigned char byte)
{
	return (byte & 0xf0) == 0x40 ||
	       (byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3", byte));
}

/* The kind of branch that led from `from` to `to`, or NULL for any other instruction. */
static const char *branch_kind(pid_t tid, unsigned long from, unsigned long to)
{
	unsigned long words[3], at = from % 8;
	const unsigned char *code = (const unsigned char *)words;

	for (unsigned long i = 0; i < 3; i++)
		words[i] = ptrace(PTRACE_PEEKTEXT, tid, from - at + 8 * i, 0);
	while (at < sizeof(words) - 2 && is_prefix(code[at]))
		at++;
	unsigned long opcode_address = from - from % 8 + at;
	int opcode = code[at], extension = code[at + 1] >> 3 & 7;

	if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
		return to == opcode_address + 2 ? "untaken" : "conditional";
	if (opcode == 0x0f && (code[at + 1] & 0xf0) == 0x80)
		return to == opcode_address + 6 ? "untaken" : "conditional";
	if (opcode == 0xe9 || opcode == 0xeb)
		return "jump";
	if (opcode == 0xe8)
		return "call";
	if (opcode == 0xc2 || opcode == 0xc3)
		return "return";
	if (opcode == 0xff && extension == 2)
		return "indirect-call";
	if (opcode == 0xff && extension == 4)
		return "indirect-jump";
	return NULL;
}

static void set_debug_register(pid_t tid, size_t number, unsigned long value)
{
	size_t offset = offsetof(struct user, u_debugreg) + number * sizeof(long);

	if (ptrace(PTRACE_POKEUSER, tid, offset, value) && errno != ESRCH)
		err(1, "cannot set debug register %zu", number);
}

static void watch_entries(pid_t tid, bool on)
{
	unsigned long control = 0;

	for (int i = 0; on && i < entry_count; i++) {
		set_debug_register(tid, i, entries[i]);
		control |= 1UL << 2 * i;
	}
	set_debug_register(tid, 7, control);
}

/* The thread must be stopped. */
static struct thread *thread_of(pid_t tid)
{
	for (int i = 0; i < thread_count; i++)
		if (threads[i].tid == tid)
			return &threads[i];
	if (thread_count == MAX_THREADS)
		errx(1, "too many threads");
	watch_entries(tid, true);
	threads[thread_count].tid = tid;
	return &threads[thread_count++];
}

static void print(const struct thread *thread, const char *kind, unsigned long to)
{
	fprintf(output, "%x %s %lx %lx %lx\n", thread->tid, kind, thread->ip, to, thread->sp);
}

static void trapped(struct thread *thread)
{
	struct user_regs_struct now;

	if (ptrace(PTRACE_GETREGS, thread->tid, 0, &now))
		return;
	if (!thread->slot) {
		thread->slot = thread->sp = now.rsp;
		thread->ip = ptrace(PTRACE_PEEKDATA, thread->tid, now.rsp, 0);
		print(thread, "enter", now.rip);
		watch_entries(thread->tid, false);
	} else {
		const char *kind = thread->enters_handler
					   ? "signal"
					   : branch_kind(thread->tid, thread->ip, now.rip);
		if (kind)
			print(thread, kind, now.rip);
	}
	thread->enters_handler = false;
	thread->ip = now.rip;
	thread->sp = now.rsp;
	if (now.rsp > thread->slot) {
		print(thread, "leave", now.rip);
		thread->slot = 0;
		watch_entries(thread->tid, true);
	}
}

static void seize_threads(const char *pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/task", pid);
	DIR *tasks = opendir(path);
	if (!tasks)
		err(1, "%s", path);
	for (struct dirent *task; (task = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);

		if (!tid)
			continue;
		if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL) ||
		    ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, NULL, __WALL) < 0)
			err(1, "cannot trace %d", tid);
		thread_of(tid);
		ptrace(PTRACE_CONT, tid, 0, 0);
	}
	closedir(tasks);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 4 || argc > 3 + MAX_FUNCTIONS)
		errx(2, "usage: stepper PID OUTPUT ADDRESS... (four at most)");
	if (!(output = fopen(argv[2], "w")))
		err(1, "%s", argv[2]);
	for (int i = 3; i < argc; i++)
		entries[entry_count++] = strtoul(argv[i], NULL, 0);
	seize_threads(argv[1]);
	puts("stepping");
	fflush(stdout);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status))
			continue;
		struct thread *thread = thread_of(tid);
		long deliver = status >> 16 ? 0 : WSTOPSIG(status);

		if (deliver == SIGTRAP) {
			trapped(thread);
			deliver = 0;
		}
		thread->enters_handler |= deliver && thread->slot;
		ptrace(thread->slot ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, 0, deliver);
	}
	return fclose(output) != 0;
}
