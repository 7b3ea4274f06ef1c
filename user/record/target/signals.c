// SPDX-License-Identifier: MIT
#include "record/target/signals.h"

#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Then a command must not inherit it blocked. */
static bool has_blocked_requests;

static sigset_t snapshot_requests(void)
{
	sigset_t requests;

	sigemptyset(&requests);
	sigaddset(&requests, SIGUSR1);
	return requests;
}

void signals_hold_snapshot_requests(void)
{
	sigset_t requests = snapshot_requests(), before;

	sigprocmask(SIG_BLOCK, &requests, &before);
	has_blocked_requests |= !sigismember(&before, SIGUSR1);
}

static int open_descriptor(const sigset_t *wanted, struct error *err)
{
	int fd = signalfd(-1, wanted, SFD_NONBLOCK | SFD_CLOEXEC);

	if (fd < 0)
		return fail(err, -errno, "cannot wait for signals: %s; raise ulimit -n",
			    strerror(errno));
	return fd;
}

int signals_open_snapshot_requests(struct error *err)
{
	sigset_t requests = snapshot_requests();

	return open_descriptor(&requests, err);
}

bool signals_take_snapshot_request(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info);
}

sigset_t signals_that_stop(void)
{
	struct sigaction hangup;
	sigset_t stopping;

	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigaddset(&stopping, SIGTERM);
	/* Under nohup, the user has asked to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&stopping, SIGHUP);
	return stopping;
}

int signals_hold_with(struct signals *signals, const int *others, size_t count, struct error *err)
{
	sigset_t held = signals_that_stop();

	for (size_t i = 0; i < count; i++)
		sigaddset(&held, others[i]);
	sigprocmask(SIG_BLOCK, &held, &signals->original_mask);
	if (has_blocked_requests)
		sigdelset(&signals->original_mask, SIGUSR1);
	/* A closed pipe or a file size limit must be an error to report, not the end of uprof. */
	signals->original_pipe = signal(SIGPIPE, SIG_IGN);
	signals->original_file_size = signal(SIGXFSZ, SIG_IGN);
	/* Ignored, it would take the command's status with it. */
	signals->original_child = signal(SIGCHLD, SIG_DFL);
	signals->fd = open_descriptor(&held, err);
	return signals->fd < 0 ? signals->fd : 0;
}

int signals_hold(struct signals *signals, struct error *err)
{
	/* It only wakes the reader, when a probed file has a writer. */
	static const int waking = SIGIO;

	return signals_hold_with(signals, &waking, 1, err);
}

int signals_take(struct signals *signals)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGIO)
		return 0;
	signals->to_pass_on = (int)info.ssi_signo;
	signals->is_from_terminal = info.ssi_code == SI_KERNEL;
	return (int)info.ssi_signo;
}

bool signals_discard(int number)
{
	const struct timespec no_wait = { 0 };
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, number);
	return sigtimedwait(&wanted, NULL, &no_wait) == number;
}

void signals_restore(const struct signals *signals)
{
	signal(SIGPIPE, signals->original_pipe);
	signal(SIGXFSZ, signals->original_file_size);
	signal(SIGCHLD, signals->original_child);
	sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
