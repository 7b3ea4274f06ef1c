/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"

/*
 * A signal does not say whether it was sent to one process, a group or a whole service. So an idle
 * child shares the command's group and cgroup: what reaches it has reached the command too.
 */
struct witness {
	pid_t pid; /* 0 if there is none */
	int channel;
};

/* timeout(1) and systemd signal uprof first, and the rest within this time. */
#define WITNESS_GRACE_NS (250 * NS_PER_MS)

/*
 * Call it with the signals blocked, before starting threads. `command` is the command's first word,
 * in uprof's argv. Returns 0 or a negative errno.
 */
int witness_start(struct witness *witness, const char *command);

/* Whether it got this signal since it was last asked: 1 or 0, or -1 if it has been killed. */
int witness_take(const struct witness *witness, int number);

void witness_end(struct witness *witness);

/*
 * For a child that serves as one: whoever signals uprof by name must miss it. It erases the words
 * before `command`, or the first two if that is NULL.
 */
void witness_drop_name(const char *command);

/* Whether a signal to our process group reaches this process. */
bool witness_shares_group(pid_t pid);
