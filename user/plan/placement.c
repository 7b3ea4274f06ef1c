// SPDX-License-Identifier: MIT
#include "plan/placement.h"

#include "base/cleanup.h"
#include "plan/placer.h"

bool placer_can_probe(const struct placer *placer, const struct instruction *instruction)
{
	if (instruction->probe == PROBE_FORBIDDEN)
		return false;
	return !placer->options->shadow_stack || !instruction->pushes_return;
}

int placer_add_site(const struct placer *placer, struct method_placement *method,
		    const struct instruction *instruction, struct site site)
{
	site.address = instruction->address;
	site.emulated = instruction->probe == PROBE_EMULATED;
	if (!object_address_to_offset(placer->code->object, site.address, &site.file_offset))
		method->unavailable = "its code is not in the file";
	return vec_push(&method->sites, site);
}

static const char *why_no_uretprobe(const struct placer *placer)
{
	if (placer->symbol && placer->symbol->code != CODE_NATIVE)
		return "Go's runtime reads return addresses and moves stacks";
	vec_for_each(at, &placer->body.instructions)
		if (at->loops_to_entry || at->falls_to_entry)
			return "it jumps back to its own entry, which a uretprobe would take for a call";
	return NULL;
}

static void finish_method(struct method_placement *method)
{
	if (method->unavailable)
		vec_free(&method->sites);
	method->fast = sites_are_emulated(&method->sites);
}

static int place_both_methods(struct placer *placer)
{
	struct placement *placement = placer->placement;
	int status = 0;

	placement->by_uretprobe.unavailable = why_no_uretprobe(placer);
	placement->by_sites.unavailable = placer->body.incomplete;
	if (!placement->by_uretprobe.unavailable)
		status = place_entry(placer, &placement->by_uretprobe, false);
	if (!status && !placement->by_sites.unavailable)
		status = place_entry(placer, &placement->by_sites, true);
	if (!status && !placement->by_sites.unavailable)
		status = place_exits(placer);
	finish_method(&placement->by_uretprobe);
	finish_method(&placement->by_sites);
	if (!placement->by_sites.unavailable)
		return status;
	placement->sites_warning = NULL;
	if (placement->by_uretprobe.unavailable)
		placement->refusal = placement->by_sites.unavailable;
	return status;
}

static void placer_free(struct placer *placer)
{
	body_free(&placer->body);
}

int place_function(struct code *code, uint64_t address, const struct placement_options *options,
		   struct placement *placement)
{
	auto_cleanup(placer_free) struct placer placer = {
		.code = code,
		.options = options,
		.symbol = symbols_at(code->symbols, address, NULL),
		.placement = placement,
	};
	int status;

	*placement = (struct placement){ 0 };
	status = refuse_unless_entry(&placer, address);
	if (!status && !placement->refusal)
		status = body_decode(code, address, &placer.body);
	if (!status && !placement->refusal && !body_at(&placer.body, address))
		placement->refusal = "its first instruction cannot be decoded";
	if (!status && !placement->refusal)
		examine_go_function(&placer);
	if (!status && !placement->refusal)
		return place_both_methods(&placer);
	placement->by_uretprobe.unavailable = placement->refusal;
	placement->by_sites.unavailable = placement->refusal;
	return status;
}

void placement_free(struct placement *placement)
{
	vec_free(&placement->by_uretprobe.sites);
	vec_free(&placement->by_sites.sites);
}
