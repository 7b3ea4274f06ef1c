// SPDX-License-Identifier: MIT
/* Which ranges of code belong to a body. */
#include "plan/walk.h"

#define MAX_PARTS 64

static int queue_landing_pads(struct walk *walk, const struct fde *fde)
{
	auto_vec call_site_list sites = { 0 };
	int status = lsda_call_sites(walk->code->object, fde, &sites);
	uint64_t previous = 0;

	if (status == -EBADMSG) {
		walk->body->has_landing_pads = true;
		walk->has_hidden_paths = true;
		return 0;
	}
	vec_for_each(site, &sites) {
		struct values values = { .depth = DEPTH_UNKNOWN };
		struct cfa_rule rule;

		if (status || !site->landing_pad || site->landing_pad == previous)
			continue;
		previous = site->landing_pad;
		walk->body->has_landing_pads = true;
		if (eh_frame_cfa(walk->code->frames, site->landing_pad, &rule))
			values = values_from_cfa(&rule);
		status = walk_queue(walk, site->landing_pad, &values, PATH_GUESSED);
	}
	return status;
}

int walk_add_part(struct walk *walk, struct address_range part)
{
	const struct fde *fde = eh_frame_find(walk->code->frames, part.start);

	if (walk->body->parts.count == MAX_PARTS) {
		walk->body->incomplete = "its code is spread over too many places";
		return 0;
	}
	if (vec_push(&walk->body->parts, part))
		return -ENOMEM;
	return fde && fde->lsda ? queue_landing_pads(walk, fde) : 0;
}

int walk_add_part_around(struct walk *walk, uint64_t address)
{
	struct address_range part;

	if (body_contains(walk->body, address) || !code_extent(walk->code, address, &part))
		return 0;
	return walk_add_part(walk, part);
}

static int confirm_jump(void *code, enum reference_kind kind, uint64_t at, uint64_t target)
{
	struct instruction jump;

	return kind == REFERENCE_JUMP && code_instruction_covering(code, at, &jump) &&
	       jump.target == target;
}

/* Tells a cold part from a function, where neither has a name. */
static bool is_cold_part(const struct walk *walk, const struct fde *fde, bool conditional)
{
	const struct fde *own = eh_frame_find(walk->code->frames, walk->body->entry);
	const struct address_range *main_part = &walk->body->parts.items[0];
	struct cfa_rule rule;

	if (eh_frame_cfa(walk->code->frames, fde->start, &rule) && !cfa_is_as_at_entry(&rule))
		return true;
	if (conditional && own && code_may_be_cold_part(walk->code, own, fde))
		return true;
	return arch_scan_references(code_bytes(walk->code, fde->start, fde->end - fde->start),
				    main_part->start + 1, main_part->end, confirm_jump,
				    (void *)walk->code);
}

bool walk_is_other_function(const struct walk *walk, uint64_t address, bool conditional)
{
	const struct symbol *symbol = symbols_at(walk->code->symbols, address, NULL);
	struct address_range extent;

	if (symbol)
		return !symbol->cold && address != walk->body->entry;
	if (body_contains(walk->body, address) || !code_extent(walk->code, address, &extent) ||
	    extent.start != address)
		return false;
	return !is_cold_part(walk, eh_frame_find(walk->code->frames, address), conditional);
}

static bool is_padding(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_NOP || instruction->flow == FLOW_STOP;
}

/* Compilers keep data out of code, and describe their code in unwind tables or in Go's. */
static bool names_data_within(const struct walk *walk, const struct instruction *instruction,
			      struct address_range part)
{
	uint64_t address = arch_data_address(instruction);

	if (address <= part.start || address >= part.end)
		return false;
	return instruction->memory.size || !eh_frame_find(walk->code->frames, address);
}

static int list_part(struct walk *walk, struct address_range part)
{
	struct code_span span = code_bytes(walk->code, part.start, part.end - part.start);
	struct listing *listing = &walk->listing;
	struct instruction next, thunk;
	bool in_thunk = false;

	for (; span.size; code_span_advance(&span, next.length)) {
		if (!arch_decode(span, &next) || next.implausible) {
			listing->may_hold_data = true;
			return vec_push(&listing->code, span.address);
		}
		/* The first instruction of an inline thunk stands for all of it. */
		if (in_thunk) {
			in_thunk = next.flow != FLOW_RETURN;
			continue;
		}
		in_thunk = arch_read_thunk(span, &thunk);
		if (names_data_within(walk, &next, part))
			listing->may_hold_data = true;
		if (intmap_put(&listing->starts, next.address, 0) ||
		    (!is_padding(&next) && vec_push(&listing->code, next.address)))
			return -ENOMEM;
		if (next.memory.present && next.memory.base == BRANCH_NO_REGISTER &&
		    intmap_put(&listing->data, next.memory.displacement, 0))
			return -ENOMEM;
	}
	return 0;
}

int walk_update_listing(struct walk *walk)
{
	int status = 0;

	while (!status && walk->listing.parts_done < walk->body->parts.count)
		status = list_part(walk, walk->body->parts.items[walk->listing.parts_done++]);
	return status;
}
