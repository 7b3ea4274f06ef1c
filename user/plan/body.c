// SPDX-License-Identifier: MIT
#include "plan/body.h"

#include "base/cleanup.h"
#include "plan/walk.h"

/* Without unwind tables, hidden code is taken to have the frame of the jump that hides it. */
static struct values values_of_hidden_code(const struct walk *walk, uint64_t address)
{
	struct values values = { .depth = DEPTH_UNKNOWN };
	struct cfa_rule rule;

	if (eh_frame_cfa(walk->code->frames, address, &rule))
		return values_from_cfa(&rule);
	vec_for_each(jump, &walk->body->instructions) {
		if (jump->departure != DEPARTURE_UNKNOWN)
			continue;
		values.depth = jump->depth;
		if (depth_is_known(jump->frame_depth))
			values.registers[ARCH_FRAME_POINTER] =
				(struct value){ VALUE_STACK, .number = jump->frame_depth };
		break;
	}
	return values;
}

static int add_named_cold_parts(struct walk *walk)
{
	const struct symbol *part = NULL;

	while ((part = symbols_cold_part(walk->code->symbols, walk->body->entry, part)))
		if (walk_add_part_around(walk, part->address))
			return -ENOMEM;
	return walk_follow_queued(walk);
}

/* Takes in the code that no path reached, provided that it is surely code. */
static int follow_hidden_paths(struct walk *walk)
{
	int status = add_named_cold_parts(walk);

	if (!status)
		status = walk_update_listing(walk);
	for (size_t i = 0; !status && i < walk->listing.code.count; i++) {
		uint64_t address = walk->listing.code.items[i];
		struct values values;

		if (intmap_get(&walk->visited, address, NULL))
			continue;
		if (walk->listing.may_hold_data)
			walk->body->incomplete =
				"it has indirect jumps, and code that cannot be told from data";
		if (walk->body->incomplete)
			break;
		values = values_of_hidden_code(walk, address);
		status = walk_queue(walk, address, &values, PATH_GUESSED);
		if (!status)
			status = walk_follow_queued(walk);
		if (!status)
			status = walk_update_listing(walk);
	}
	return status;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct body_instruction *a = left, *b = right;

	return (a->decoded.address > b->decoded.address) -
	       (a->decoded.address < b->decoded.address);
}

/* A breakpoint on an instruction that lies inside another would change that one. */
static void forbid_overlaps(struct body *body)
{
	uint64_t end = 0;

	vec_for_each(at, &body->instructions) {
		if (at->decoded.address < end) {
			at->decoded.probe = PROBE_FORBIDDEN;
			at->decoded.forbidden = "an instruction that overlaps another";
		}
		if (instruction_end(&at->decoded) > end)
			end = instruction_end(&at->decoded);
	}
}

static void walk_free(struct walk *walk)
{
	for (size_t rank = 0; rank < PATH_CERTAINTIES; rank++)
		vec_free(&walk->pending[rank]);
	intmap_free(&walk->visited);
	intmap_free(&walk->tables);
	vec_free(&walk->listing.code);
	intmap_free(&walk->listing.starts);
	intmap_free(&walk->listing.data);
}

int body_decode(const struct code *code, uint64_t entry, struct body *body)
{
	auto_cleanup(walk_free) struct walk walk = { .code = code, .body = body };
	const struct symbol *symbol = symbols_at(code->symbols, entry, NULL);
	struct path first = { .address = entry, .certainty = PATH_SURE };
	struct address_range extent;
	int status;

	*body = (struct body){ .entry = entry };
	if (!code_extent(code, entry, &extent))
		return -ENOEXEC;
	/*
	 * After a recovered panic, Go's runtime resumes a function at code that nothing jumps to.
	 */
	walk.has_hidden_paths = symbol && symbol->code == CODE_GO;
	status = walk_add_part(&walk, (struct address_range){ entry, extent.end });
	if (!status)
		status = vec_push(&walk.pending[PATH_SURE], first);
	if (!status)
		status = walk_follow_queued(&walk);
	if (!status &&
	    (walk.has_hidden_paths || (walk.tables.count && !walk.listing.may_hold_data)))
		status = follow_hidden_paths(&walk);
	if (status || !body->instructions.count)
		return status;
	qsort(body->instructions.items, body->instructions.count, sizeof(struct body_instruction),
	      compare_addresses);
	forbid_overlaps(body);
	return 0;
}

void body_free(struct body *body)
{
	vec_free(&body->instructions);
	vec_free(&body->parts);
}

const struct body_instruction *body_at(const struct body *body, uint64_t address)
{
	struct body_instruction key = { .decoded.address = address };

	if (!body->instructions.count)
		return NULL;
	return bsearch(&key, body->instructions.items, body->instructions.count, sizeof(key),
		       compare_addresses);
}

bool body_contains(const struct body *body, uint64_t address)
{
	vec_for_each(part, &body->parts)
		if (address >= part->start && address < part->end)
			return true;
	return false;
}
