/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/plan.h"
#include "record/edges/edge_store.h"

/* What cutting a trace needs of the plan: where calls begin, and where uprof's probes are. */

#define NO_FUNCTION UINT32_MAX
#define PAGE_OFFSETS 4096

/* All zeroes is an empty one. */
struct bts_probes {
	struct intmap entries; /* to the function, numbered as in the recording */
	struct intmap sites;   /* to whether a jump from there to the entry is a loop */
	/* An address keeps its place in the page wherever its file is loaded. */
	bool entry_at_offset[PAGE_OFFSETS];
};

/* `file` is its number among the edges'. Also lists its branch sites. Returns 0 or -ENOMEM. */
int bts_probes_add(struct bts_probes *probes, struct edges *edges, uint32_t file,
		   const site_list *sites, uint32_t function);
void bts_probes_free(struct bts_probes *probes);
