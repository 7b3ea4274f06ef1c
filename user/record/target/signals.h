/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* The signals that finish a capture, held for good so that a second one cannot cut it short. */
struct signals {
	int fd; /* readable when one has come */
	/* What a command should inherit. */
	sigset_t original_mask;
	sighandler_t original_pipe;
	sighandler_t original_file_size;
	sighandler_t original_child;
	/* The last one taken, until it is known that the command has had it too; or 0. */
	int to_pass_on;
	bool is_from_terminal;
};

/* SIGINT, SIGTERM and, unless it is ignored, SIGHUP. */
sigset_t signals_that_stop(void);

/* Call it before starting threads. The caller closes `fd`. */
int signals_hold(struct signals *signals, struct error *err);

/* The same for a caller that reads `fd` itself, and wants these `others` there too. */
int signals_hold_with(struct signals *signals, const int *others, size_t count, struct error *err);

/* Returns the signal that has come, or 0. */
int signals_take(struct signals *signals);

/* Takes a blocked signal, and returns whether it had come. */
bool signals_discard(int number);

/* For a child, before it execs. */
void signals_restore(const struct signals *signals);

/* From here on SIGUSR1 is harmless: it waits for a session. Call it before starting threads. */
void signals_hold_snapshot_requests(void);

/* Returns a descriptor that is readable when SIGUSR1 has come, or a negative errno. */
int signals_open_snapshot_requests(struct error *err);
bool signals_take_snapshot_request(int fd);
