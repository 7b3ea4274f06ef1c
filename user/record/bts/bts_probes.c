// SPDX-License-Identifier: MIT
#include "record/bts/bts_probes.h"

#include "base/cleanup.h"
#include "plan/body.h"

/* So that those which are never reached can be shown. */
static int list_branch_sites(struct edges *edges, struct code_point entry)
{
	const struct code *code = edge_file_code(edges->files.all.items[entry.file]);
	auto_cleanup(body_free) struct body body = { 0 };

	if (code && body_decode(code, entry.address, &body) == -ENOMEM)
		return -ENOMEM;
	vec_for_each(listed, &body.instructions) {
		struct code_point at = { listed->decoded.address, entry.file };
		struct instruction branch;

		/* The body shows a call of a thunk as what the thunk stands for. */
		if (code_decode(code, at.address, &branch) &&
		    branch_kind_of(&branch) != BRANCH_OTHER)
			edges_site(edges, at, branch_kind_of(&branch), branch.target);
	}
	return 0;
}

int bts_probes_add(struct bts_probes *probes, struct edges *edges, uint32_t file,
		   const site_list *sites, uint32_t function)
{
	vec_for_each(site, sites) {
		uint64_t key = code_point_key((struct code_point){ site->address, file });
		struct code_point entry = { site->body_address, file };
		uint64_t loops = false;

		intmap_get(&probes->sites, key, &loops);
		loops |= site->role == SITE_LOOP_BACK ||
			 (site->role == SITE_INDIRECT_JUMP && site->may_loop);
		if (intmap_put(&probes->sites, key, loops))
			return -ENOMEM;
		if (site->role != SITE_ENTRY)
			continue;
		probes->entry_at_offset[entry.address % PAGE_OFFSETS] = true;
		if (intmap_put(&probes->entries, code_point_key(entry), function) ||
		    list_branch_sites(edges, entry))
			return -ENOMEM;
	}
	return 0;
}

void bts_probes_free(struct bts_probes *probes)
{
	intmap_free(&probes->entries);
	intmap_free(&probes->sites);
}
