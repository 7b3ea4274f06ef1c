// SPDX-License-Identifier: MIT
#include "stat/supervisor.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "kernel/perf_events.h"
#include "record/target/witness.h"

#define STACK_BYTES 65536
#define BYTES_PER_KIB 1024
#define STAT_PARENT_FIELD 4
#define GRACE_NS NS_PER_SECOND
#define SWEEP_INTERVAL_US 5000

struct start {
	const struct assignment *assignment;
	int64_t time_ns;
	int error_number;
};

/* Runs in the supervisor's memory, which waits meanwhile. */
static int become_command(void *argument)
{
	struct start *start = argument;
	const struct assignment *assignment = start->assignment;

	for (int fd = 0; fd < (int)ARRAY_SIZE(assignment->streams); fd++)
		dup2(assignment->streams[fd], fd);
	signals_restore(assignment->signals);
	start->time_ns = monotonic_ns();
	execve(assignment->path, assignment->words, assignment->environment);
	start->error_number = errno;
	return STATUS_NOT_STARTED;
}

/* A child's id is safe to use, as only we can free it. Returns how many took the signal. */
static int signal_children(int signal_number)
{
	auto_closedir DIR *processes = opendir("/proc");
	int count = 0;

	for (pid_t pid; (pid = procfs_next_id(processes));) {
		siginfo_t info;

		if ((pid_t)procfs_stat_field(pid, STAT_PARENT_FIELD) == getpid() &&
		    !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT))
			count += !kill(pid, signal_number);
	}
	return count;
}

/* The supervisor is the command's witness. */
static bool has_been_signalled(pid_t command, int stop_signal)
{
	const struct timespec grace = { .tv_nsec = WITNESS_GRACE_NS };
	sigset_t stopping = signals_that_stop();

	return witness_shares_group(command) &&
	       (stop_signal != SUPERVISOR_STOP_SIGNAL || sigtimedwait(&stopping, NULL, &grace) > 0);
}

/* Orphans become our children, so each sweep reaches one generation further. */
static void end_descendants(pid_t command, int stop_signal)
{
	bool is_told =
		command && (has_been_signalled(command, stop_signal) || !kill(command, SIGTERM));
	int64_t deadline_ns = monotonic_ns() + GRACE_NS;

	/* The command gets a moment to tidy up. */
	if (is_told)
		while (!waitpid(command, NULL, WNOHANG) && monotonic_ns() < deadline_ns)
			usleep(SWEEP_INTERVAL_US);
	while (signal_children(SIGKILL)) {
		usleep(SWEEP_INTERVAL_US);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
	}
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static void note_usage(const struct rusage *usage, struct outcome *outcome)
{
	struct rusage own;

	outcome->user_ns = timeval_ns(usage->ru_utime);
	outcome->system_ns = timeval_ns(usage->ru_stime);
	outcome->peak_bytes = (uint64_t)usage->ru_maxrss * BYTES_PER_KIB;
	outcome->peak_is_bound = !getrusage(RUSAGE_SELF, &own) && usage->ru_maxrss <= own.ru_maxrss;
}

/* Returns 0, or the signal that asks us to stop first. */
static int await_command(pid_t command, const struct start *start, const sigset_t *awaited,
			 struct outcome *outcome)
{
	for (;;) {
		int signal_number = sigwaitinfo(awaited, NULL);
		struct rusage usage;
		pid_t ended;

		outcome->was_suspended |= signal_number == SIGCONT;
		if (signal_number > 0 && signal_number != SIGCHLD && signal_number != SIGCONT)
			return signal_number;
		while ((ended = wait4(-1, &outcome->wait_status, WNOHANG, &usage)) > 0) {
			if (ended != command)
				continue;
			outcome->wall_ns = monotonic_ns() - start->time_ns;
			note_usage(&usage, outcome);
			return 0;
		}
	}
}

/* Signals that came with the command's end, such as the Ctrl-C that caused it. */
static bool is_asked_to_stop(const sigset_t *awaited, struct outcome *outcome)
{
	const struct timespec no_wait = { 0 };
	int signal_number;

	while ((signal_number = sigtimedwait(awaited, NULL, &no_wait)) > 0) {
		outcome->was_suspended |= signal_number == SIGCONT;
		if (signal_number != SIGCHLD && signal_number != SIGCONT)
			return true;
	}
	return false;
}

static void run(const struct assignment *assignment, const sigset_t *awaited,
		struct outcome *outcome)
{
	_Alignas(16) char stack[STACK_BYTES];
	struct start start = { .assignment = assignment };
	int counters[MAX_EVENTS_PER_RUN];
	size_t count = assignment->event_count;
	pid_t command;
	int stop_signal;

	/* They are inherited and start at an exec, so they never count us. */
	for (size_t i = 0; i < count; i++)
		counters[i] = perf_event_open(&assignment->events[i], 0, -1, -1);
	/* The command would miss a signal that came before it. */
	if (is_asked_to_stop(awaited, outcome))
		return;
	command = clone(become_command, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
			&start);
	outcome->pid = command;
	outcome->start_error = command < 0 ? errno : start.error_number;
	stop_signal = command < 0 ? 0 : await_command(command, &start, awaited, outcome);
	if (stop_signal || is_asked_to_stop(awaited, outcome)) {
		end_descendants(stop_signal ? command : 0, stop_signal);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (read(counters[i], &outcome->readings[i], sizeof(outcome->readings[i])) < 0)
			outcome->readings[i] = (struct event_reading){ 0 };
	outcome->is_complete = true;
}

void supervise(const struct assignment *assignment, struct outcome *outcome)
{
	sigset_t awaited = signals_that_stop();

	witness_drop_name(NULL);
	sigaddset(&awaited, SUPERVISOR_STOP_SIGNAL);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGCONT);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SUPERVISOR_STOP_SIGNAL);
	if (assignment->cpus && sched_setaffinity(0, sizeof(cpu_set_t), assignment->cpus))
		*outcome = (struct outcome){ .is_complete = true, .start_error = errno };
	else if (getppid() == assignment->parent)
		run(assignment, &awaited, outcome);
	_exit(0);
}
