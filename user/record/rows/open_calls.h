/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "record/session/session.h"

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

struct call_start {
	int64_t start_ns;
	uint32_t function;
	uint32_t pid;
	uint32_t tid;
	uint32_t depth;
	bool is_cut; /* by the budget, so it is lost and not open */
};

typedef VEC(struct call_start) call_start_list;

/* While armed: appends the calls that the kernel side holds now, abandoned or not. */
int open_calls_list(struct session *session, call_start_list *calls);

/* Lists the call as open in the recording. */
int open_calls_add(struct session *session, const struct call_start *call);

/* Counts and frees the calls that a budget cut on stacks which may never run a probe again. */
void open_calls_sweep_cut(struct session *session);
