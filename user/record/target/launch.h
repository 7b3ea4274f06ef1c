/* SPDX-License-Identifier: MIT */
#pragma once

#include <pwd.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "record/target/signals.h"
#include "record/target/witness.h"

/* The command of `uprof run`: forked early, and let exec once the BPF programs are watching. */
struct launch {
	pid_t pid;     /* 0 if there is none, or once it has been reaped */
	int channel;   /* a byte out lets it go; a failure comes back */
	int status;    /* as a shell gives it, once reaped; -1 if uprof did not let it run */
	int killed_by; /* a signal, or 0 */
	const char *name;
	struct witness witness; /* ended when the command is reaped */
};

/* For a child, before it execs. Returns 0, or sets errno. */
int launch_become(const struct passwd *account);

/* Call it before starting threads. `user` may be NULL. */
int launch_prepare(struct launch *launch, char **command, const char *user,
		   const struct signals *signals, struct error *err);

/* Returns once the exec has been made. */
int launch_release(struct launch *launch, struct error *err);

/* Lets it go on after the kernel side has stopped it for us. */
void launch_resume(const struct launch *launch);

/* Ends a command that has not yet run any code of its own. */
void launch_abort(struct launch *launch);

/* Sends it the signal that uprof took last, unless the sender has done so too. */
void launch_pass_on(const struct launch *launch, struct signals *signals);

/* Passes signals on to it meanwhile. Returns `status`. */
int launch_wait(struct launch *launch, struct signals *signals);
