/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/sections.h"
#include "capture/state_format.h"

/* A capture's states, checked. Texts are borrowed from the capture and from `section`. */

struct captured_state {
	const char *value;
	bool is_text;
	const char *name; /* the kernel's for it, or NULL */
	struct distribution durations;
};

struct captured_keyed_state {
	const char *key;
	size_t state;
	struct distribution durations;
};

struct state_source {
	const char *name;
	const char *key; /* these three are expressions; `key` and `where` may be NULL */
	const char *value;
	const char *where;
	uint64_t counts[STATE_COUNTS];
	VEC(struct captured_state) states;
	VEC(struct captured_keyed_state) by_key;
};

struct captured_states {
	struct section section;
	VEC(struct state_source) sources; /* none if the capture has no states */
	const struct stay *stays;	  /* each source's oldest first, and then its open ones */
	size_t stay_count;
	const char *keys;
};

/* The caller closes `states`, after failure too, and does not move it. */
int states_open(const struct capture *capture, struct captured_states *states, struct error *err);
void states_close(struct captured_states *states);

static inline const struct captured_state *stay_state(const struct captured_states *states,
						      const struct stay *stay)
{
	return &states->sources.items[stay->source].states.items[stay->state];
}

static inline const char *state_label(const struct captured_state *state)
{
	return state->name ?: state->value;
}
