/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "plan/body.h"
#include "plan/values.h"

/* The state of body_decode(), shared by the files that make it up. */

/*
 * Paths are followed in this order, so that where a doubtful one meets a sure one, the sure one has
 * already said what the stack looks like.
 */
enum certainty {
	PATH_SURE,
	PATH_AFTER_CALL, /* the call may never return */
	PATH_GUESSED,	 /* a landing pad, or an entry of a table whose end is not known */
	PATH_CERTAINTIES,
};

struct path {
	uint64_t address;
	struct values values;
	enum certainty certainty;
	bool is_target;
	bool is_label;
	bool follows_exit; /* only padding has run since a conditional jump that has a site */
};

/* The parts decoded from end to end, which only indirect jumps call for. */
struct listing {
	size_t parts_done;
	VEC(uint64_t) code;   /* each instruction that is not padding */
	struct intmap starts; /* each instruction */
	struct intmap data;   /* each address that they name */
	bool may_hold_data;
};

struct walk {
	const struct code *code;
	struct body *body;
	struct intmap visited; /* address to index in body->instructions */
	VEC(struct path) pending[PATH_CERTAINTIES];
	struct listing listing;
	struct intmap tables; /* the address of each jump table, to whether it leads to the entry */
	bool has_hidden_paths; /* code may be reached in ways that were not followed */
};

/* Those that return an int give 0 or -ENOMEM, unless they say more. */

/* walk.c */
int walk_follow_queued(struct walk *walk);
int walk_queue(struct walk *walk, uint64_t target, const struct values *values,
	       enum certainty certainty);

/* parts.c */
int walk_add_part(struct walk *walk, struct address_range part);
/* Adds the function or cold part around the address, if there is one. */
int walk_add_part_around(struct walk *walk, uint64_t address);
/*
 * Whether going there with no frame starts a call of another function. gcc makes no tail call by a
 * `conditional` jump or through a table.
 */
bool walk_is_other_function(const struct walk *walk, uint64_t address, bool conditional);
int walk_update_listing(struct walk *walk);

/* jump_table.c. Returns 1 if the jump goes through a table of labels, now queued. */
int walk_follow_table(struct walk *walk, struct body_instruction *jump,
		      const struct values *values);
