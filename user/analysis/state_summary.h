/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "base/numbering.h"
#include "capture/state_reader.h"

/* The states of several captures, added up where source, expressions, key and state are the same.
 */

struct state_tally {
	const char *key; /* NULL for all keys together */
	const struct captured_state *state;
	struct distribution durations;
	uint64_t open;
	int64_t longest_open_ns; /* of those that are not uncertain; -1 if none */
};

typedef VEC(struct state_tally) state_tallies;

struct source_summary {
	const struct state_source *first;
	uint64_t counts[STATE_COUNTS];
	state_tallies overall; /* the most time first */
	state_tallies by_key;  /* by key, in natural order, and then likewise */
			       /* Of the tallies, while they are added up. */
	struct numbering overall_places;
	struct numbering keyed_places;
};

struct state_summary {
	struct captured_states *opened;
	size_t opened_count;
	VEC(struct source_summary) sources;
	const char *left_out; /* a source that was not picked, or NULL */
};

/* Borrows from the captures. `only` picks sources, and may be NULL. The caller frees `summary`,
 * after failure too. */
int state_summary_build(struct state_summary *summary, const struct capture *captures, size_t count,
			const struct name_patterns *only, struct error *err);
void state_summary_free(struct state_summary *summary);
