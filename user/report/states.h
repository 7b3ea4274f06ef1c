/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/state_summary.h"
#include "output/page.h"

/* `report --states`. Fails if no capture has states of a source that `only` picks. */
int states_print(FILE *to, const struct capture_set *set, const struct name_patterns *only,
		 bool json, struct error *err);

/* The tables over all keys, if there are states. `whole` is the captures merged. */
int states_print_overall(const struct page *page, const struct capture *captures, size_t count,
			 const struct capture *whole, const struct name_patterns *only,
			 struct error *err);

/* What a source's figures cover and leave out. */
void states_print_notes(const struct page *page, const struct source_summary *source);
struct phrase states_heading(const struct source_summary *source);

/* Returns 0 or -ENOMEM. */
int states_print_json(FILE *to, const struct capture_set *set, const struct state_summary *summary);

/* A new reference, or NULL when memory runs out. */
json_t *state_tally_json(const struct state_summary *summary, const struct source_summary *source,
			 const struct state_tally *tally);
