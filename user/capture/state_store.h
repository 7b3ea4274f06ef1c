/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "capture/distribution.h"
#include "capture/recording.h"
#include "capture/state_format.h"
#include "capture/string_pool.h"

/* One source's stays while they are in memory: bounded statistics, and a ring of the newest. */

#define MAX_STATES 1024
#define MAX_KEYED_STATES 8192
#define MAX_STAYS 1000000

struct stored_state {
	const char *value; /* borrowed from the pool, or constant */
	bool is_text;
	const char *name; /* borrowed, or NULL */
	struct distribution durations;
};

struct keyed_state {
	struct pooled_string *key;
	uint32_t state;
	struct distribution durations;
};

struct stored_stay {
	struct pooled_string *key;
	int64_t start_ns;
	int64_t end_ns;
	uint32_t pid;
	uint16_t state;
	uint16_t flags;
};

/* Set the first five, whose texts are borrowed, and leave the rest zero. */
struct state_store {
	const char *source;
	const char *key; /* these three are expressions; `key` and `where` may be NULL */
	const char *value;
	const char *where;
	uint64_t most_rows;

	uint64_t counts[STATE_COUNTS];
	struct string_pool keys;
	struct string_pool values;
	VEC(struct stored_state) states;
	VEC(struct keyed_state) keyed;
	struct intmap keyed_index;
	VEC(struct stored_stay) rows;
	VEC(struct stored_stay) open;
};

void state_store_free(struct state_store *store);

/* Counts one more user of the key, until state_store_add() takes it over. NULL without memory. */
struct pooled_string *state_store_hold_key(struct state_store *store, const char *text);

/* Returns the state's number, or -ENOMEM. Those past MAX_STATES share one. */
int state_store_find_state(struct state_store *store, const char *value, bool is_text);

/* It cannot fail: what there is no memory for is counted as dropped. */
void state_store_add(struct state_store *store, const struct stored_stay *stay);

/* Makes the section of these sources. Returns 0 or -ENOMEM. */
int state_stores_save(const struct state_store *stores, size_t count, struct recording *recording);
