/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/edge_set.h"
#include "output/page.h"

/* How every view and export spells places, edges and a call's set. */

#define DISTURBED_NOTE \
	"Times are disturbed: --branches slows each branch, by a cost that no figure allows for. Time the calls without it."

/* `FROM -> TO`, where a target in the same function is only `+0x88`. */
struct phrase branch_text(const struct code_place *from, const struct code_place *to);

/* `0-3 7 9`, and why it may be incomplete. A very long set is cut short, and says so. */
struct phrase call_edges_text(const struct call_edges *taken);

/* All its ids, and then all its flags' names, each within `quote`. */
void put_call_edge_ids(FILE *to, const struct call_edges *taken, const char *separator);
void put_call_edge_flags(FILE *to, const struct call_edges *taken, const char *separator,
			 const char *quote);

/* Each returns a new reference, or NULL when memory runs out. */
json_t *edge_json(const struct edge_set *set, const struct merged_edge *edge);
json_t *site_json(const struct merged_site *site);
json_t *call_edge_ids_json(const struct call_edges *taken);
json_t *call_edge_flags_json(const struct call_edges *taken);
