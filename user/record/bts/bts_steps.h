/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/hash.h"
#include "record/bts/bts_probes.h"

/*
 * What BTS records mean in one process. A step is a run of instructions that fall through, and the
 * record that ends it. Working one out takes decoding, so each is kept, and counts its own uses.
 */

/* In place of a record's source. */
#define FROM_KERNEL (1ULL << 63)
/* Added to the source of the record that entered uprobes' page, for the one that leaves it. */
#define VIA_DETOUR (1ULL << 62)
/* In place of a run's start: the step is outside any call, and only asked whether it opens one. */
#define OUTSIDE_CALLS 0

enum step_action {
	/* These are edges. */
	STEP_JUMP,
	STEP_CALL,
	STEP_RETURN,
	STEP_LEAP,   /* indirect, into the middle of a function, as a switch or longjmp does */
	STEP_UNREAD, /* from code that cannot be decoded */
	/* These are not. */
	STEP_RESUME, /* where an interrupt, a system call or a probe took the thread from */
	STEP_DETOUR, /* into uprobes' page; the record that leaves it ends the run */
	STEP_SIGNAL,
	STEP_SIGNAL_RETURN,
};

struct bts_step {
	uint64_t start; /* these three are its key, in run-time addresses */
	uint64_t from;
	uint64_t to; /* 0 in a free slot */
	uint64_t count;
	uint64_t return_address; /* of STEP_CALL */
	uint32_t id;		 /* of its edge */
	uint32_t function;	 /* the probed one that it enters, or NO_FUNCTION */
	enum step_action action : 8;
	bool is_broken;	     /* the run does not lead to the source, so records are missing */
	bool loads_stack;    /* the run does */
	bool lands_on_start; /* of a function */
	uint32_t site;	     /* of its branch */
	struct code_point run;
	uint64_t run_end;
};

struct bts_steps {
	/* The owner sets these five, and the rest to zero. */
	struct edges *edges;
	const struct bts_probes *probes;
	/* False for uprobes' page. */
	bool (*locate)(void *context, uint64_t address, struct code_point *point);
	void *context;
	int64_t time_ns; /* that of an edge that is first seen now */

	struct bts_step *slots;
	size_t capacity;
	size_t count;
};

static inline struct bts_step *bts_steps_slot(const struct bts_steps *steps, uint64_t start,
					      uint64_t from, uint64_t to)
{
	size_t at = ((start << 20) + (from << 10) + to) * HASH_MULTIPLIER >> 40;

	for (;; at++) {
		struct bts_step *step = &steps->slots[at & (steps->capacity - 1)];

		if ((step->to == to && step->from == from && step->start == start) || !step->to)
			return step;
	}
}

/* Returns 0 or -ENOMEM. */
int bts_steps_init(struct bts_steps *steps);
void bts_steps_free(struct bts_steps *steps);

struct bts_step *bts_steps_add(struct bts_steps *steps, uint64_t start, uint64_t from, uint64_t to);

/* Valid until the next is sought. */
static inline struct bts_step *bts_steps_find(struct bts_steps *steps, uint64_t start,
					      uint64_t from, uint64_t to)
{
	struct bts_step *step = bts_steps_slot(steps, start, from, to);

	return step->to ? step : bts_steps_add(steps, start, from, to);
}

/* Moves the counts to the branch sites, and forgets every step. */
void bts_steps_flush(struct bts_steps *steps);

/* For two run-time addresses. A cold part belongs to its function. */
bool bts_steps_in_one_function(const struct bts_steps *steps, uint64_t first, uint64_t second);
