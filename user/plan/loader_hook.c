// SPDX-License-Identifier: MIT
#include <link.h>

#include "base/cleanup.h"
#include "plan/state.h"

/* A loader that was run as the program has no interpreter, and a static program may be its own. */
static const struct mapping *find_loader(const struct mappings *mappings)
{
	const struct mapping *program = NULL;

	vec_for_each(mapping, &mappings->files) {
		if (mapping->is_interpreter)
			return mapping;
		if (mapping->is_program)
			program = mapping;
	}
	return program;
}

int plan_find_loader_hook(struct plan *plan, pid_t pid, struct loader_hook *hook,
			  bool *has_interpreter, struct error *err)
{
	auto_cleanup(mappings_free) struct mappings mappings = { 0 };
	int status = mappings_read(pid, &mappings, err);
	const struct mapping *mapping = status ? NULL : find_loader(&mappings);
	const struct symbol *symbol = NULL;
	struct module *loader = NULL;
	uint64_t state = 0;

	*has_interpreter = mapping && mapping->is_interpreter;
	if (mapping)
		status = inventory_add_mapping(&plan->inventory, &mappings, mapping, &loader, err);
	if (status)
		return status;
	if (loader && loader->symbols && !loader->object->has_text_relocations)
		symbol = symbols_named(loader->symbols, "_dl_debug_state", NULL);
	if (!symbol ||
	    !object_address_to_offset(loader->object, symbol->address, &hook->file_offset))
		return 0;
	if (plan_enlist_file(plan, loader))
		return fail_no_memory(err);
	hook->file = loader->file;
	hook->has_state = symbols_find_data(loader->symbols, "_r_debug", &state);
	hook->state_distance =
		(int64_t)(state + offsetof(struct r_debug, r_state) - symbol->address);
	return 1;
}
