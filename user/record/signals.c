// SPDX-License-Identifier: MIT
#include "record/signals.h"

#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_hold(struct signals *signals, struct error *err)
{
	struct sigaction hangup;
	sigset_t stopping;

	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigaddset(&stopping, SIGTERM);
	/* Under nohup, the user has asked to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&stopping, SIGHUP);
	sigprocmask(SIG_BLOCK, &stopping, &signals->original_mask);
	/* A closed pipe or a file size limit must be an error to report, not the end of uprof. */
	signals->original_pipe = signal(SIGPIPE, SIG_IGN);
	signals->original_file_size = signal(SIGXFSZ, SIG_IGN);
	/* Ignored, it would take the command's status with it. */
	signals->original_child = signal(SIGCHLD, SIG_DFL);
	signals->fd = signalfd(-1, &stopping, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals->fd < 0)
		return fail(err, -errno, "cannot wait for signals: %s; raise ulimit -n",
			    strerror(errno));
	return 0;
}

int signals_take(struct signals *signals)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (info.ssi_code != SI_KERNEL)
		signals->to_pass_on = (int)info.ssi_signo;
	return (int)info.ssi_signo;
}

void signals_restore(const struct signals *signals)
{
	signal(SIGPIPE, signals->original_pipe);
	signal(SIGXFSZ, signals->original_file_size);
	signal(SIGCHLD, signals->original_child);
	sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
