/* SPDX-License-Identifier: MIT */
#pragma once

/* What the files that keep a budget share. */

#include "record/governor/governor.h"
#include "record/governor/target_cpu.h"
#include "record/session/session.h"

#define MAX_LISTED_PAUSES 32768

struct listed_pause {
	size_t function;
	int64_t from_ns;
	int64_t to_ns;
};

struct budget {
	struct governor governor;
	struct target_cpu cpu;
	int own_file;	       /* where the governor's idle probe goes */
	size_t queue_position; /* in the arming queue; what is before it has a group */
	size_t spare_groups;
	uint64_t holders; /* given out so far */

	VEC(struct listed_pause) pauses; /* a ring */
	uint64_t pause_count;
	int64_t swept_ns;
	bool has_announced_pause;
	bool has_announced_excess;
	size_t given_up_announced;
};

/* Puts each newly queued function in a group. Returns 0 or -ENOMEM. */
int budget_group_functions(struct session *session);

/* Records the pause that the function has just come out of. */
void budget_book_pause(struct session *session, size_t function);
