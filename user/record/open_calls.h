/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "record/session.h"

/* Calls that the kernel side still holds open when a process or the capture ends. */

/* Gives rows to the calls that were suspended in coroutines when `pid` exited or exec'd. */
void open_calls_end_process(struct session *session, pid_t pid, int64_t end_ns);

/*
 * Finds the calls that were left without returning and without a later probe hit to show it. It
 * reads the target's stacks, and must run while still armed, when a call that returns is closed.
 */
int open_calls_find_abandoned(struct session *session, struct intmap *abandoned);

/* Once disarmed: gives the abandoned calls their rows, and lists the others as open. */
int open_calls_settle(struct session *session, const struct intmap *abandoned);
