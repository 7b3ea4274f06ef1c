// SPDX-License-Identifier: MIT
#include "kernel/branch_tables.h"

#include <bpf/bpf.h>

#include "kernel/tracer_private.h"

static int store(const struct bpf_map *map, const void *key, const void *value)
{
	return bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY);
}

int branch_tables_set_computed(struct tracer *tracer, uint32_t probe,
			       const struct computed_branch *branch)
{
	return store(tracer->bpf->maps.computed_branches, &probe, branch);
}

int branch_tables_share_site(struct tracer *tracer, struct shared_site site,
			     union branch_cookie cookie)
{
	return store(tracer->bpf->maps.shared_sites, &site, &cookie);
}

int branch_tables_add_callee(struct tracer *tracer, struct code_address entry)
{
	const uint8_t present = 1;

	return store(tracer->bpf->maps.branch_callees, &entry, &present);
}

volatile struct branch_controls *branch_tables_controls(const struct tracer *tracer)
{
	return &tracer->bpf->bss->branch_controls;
}
