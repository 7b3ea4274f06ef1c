// SPDX-License-Identifier: MIT
/* Reads the tables of switch statements and computed gotos. */
#include <string.h>

#include "plan/walk.h"

#define MAX_UNBOUNDED_ENTRIES 4096

enum label_kind {
	LABEL_INVALID,
	LABEL_UNREACHABLE, /* a case that cannot happen points just past the code */
	LABEL_INSIDE,
	LABEL_IN_COLD_PART, /* which the body does not have yet */
};

static uint64_t entry_address(const struct value *table, size_t index)
{
	return table->table + index * (table->kind == VALUE_POINTER ? 8 : 4);
}

static uint64_t read_label(const struct code *code, const struct value *table, size_t index)
{
	const uint8_t *bytes;
	int32_t offset;

	if (table->kind == VALUE_POINTER)
		return code_read_pointer(code, entry_address(table, index));
	bytes = object_bytes(code->object, entry_address(table, index), sizeof(offset));
	if (!bytes)
		return 0;
	memcpy(&offset, bytes, sizeof(offset));
	return table->number + offset;
}

static bool is_cold_label(const struct walk *walk, const struct value *table, uint64_t label)
{
	const struct symbol *symbol = symbols_containing(walk->code->symbols, label);
	struct instruction instruction;
	struct address_range part;

	if (!code_extent(walk->code, label, &part))
		return false;
	if (symbol && (!symbol->cold || (symbol->parent && !table->count &&
					 symbol->parent->address != walk->body->entry)))
		return false;
	/* Offsets within their bound can only be labels. Anything else may lead to a function. */
	if (!symbol && !(table->count && table->kind == VALUE_OFFSET_LABEL) &&
	    walk_is_other_function(walk, part.start, true))
		return false;
	return code_instruction_covering(walk->code, label, &instruction) &&
	       instruction.address == label;
}

/* With a section for each basic block, every case is in a part of its own. */
static bool is_in_own_named_part(const struct walk *walk, uint64_t label)
{
	const struct symbol *symbol = symbols_containing(walk->code->symbols, label);

	return symbol && symbol->parent && symbol->parent->address == walk->body->entry;
}

static enum label_kind judge_label(const struct walk *walk, const struct value *table,
				   uint64_t label)
{
	if (intmap_get(&walk->listing.starts, label, NULL))
		return LABEL_INSIDE;
	if (body_contains(walk->body, label))
		return LABEL_INVALID;
	if (body_contains(walk->body, label - 1) && !is_cold_label(walk, table, label))
		return LABEL_UNREACHABLE;
	return is_cold_label(walk, table, label) ? LABEL_IN_COLD_PART : LABEL_INVALID;
}

/*
 * A table whose index has no visible bound ends at the first entry that is no label, or where the
 * function's next table starts. Returns 0 if this is no table of labels.
 */
static size_t count_entries(const struct walk *walk, const struct value *table)
{
	size_t count, limit = table->count ? table->count : MAX_UNBOUNDED_ENTRIES;
	bool stays_inside = false;

	for (count = 0; count < limit; count++) {
		uint64_t label = read_label(walk->code, table, count);
		enum label_kind kind;

		if (count && !table->count &&
		    intmap_get(&walk->listing.data, entry_address(table, count), NULL))
			break;
		kind = judge_label(walk, table, label);
		if (kind == LABEL_INVALID)
			break;
		stays_inside |= kind == LABEL_INSIDE ? label != walk->body->entry
						     : is_in_own_named_part(walk, label);
	}
	return stays_inside && count >= table->count ? count : 0;
}

static int queue_labels(struct walk *walk, struct body_instruction *jump, const struct value *table,
			size_t count, const struct values *values)
{
	uint64_t previous = 0;
	int status = 0;

	for (size_t i = 0; i < count && !status; i++) {
		uint64_t label = read_label(walk->code, table, i);

		if (label == previous || judge_label(walk, table, label) == LABEL_UNREACHABLE)
			continue;
		previous = label;
		if (label == walk->body->entry)
			jump->loops_to_entry = true;
		else
			status = walk_queue(walk, label, values,
					    table->count ? PATH_SURE : PATH_GUESSED);
	}
	return status;
}

int walk_follow_table(struct walk *walk, struct body_instruction *jump, const struct values *values)
{
	struct value table = values_jump_target(values, &jump->decoded);
	uint64_t leads_to_entry;
	size_t count;
	int status;

	if (table.kind != VALUE_POINTER && table.kind != VALUE_OFFSET_LABEL)
		return 0;
	/* An interpreter may have hundreds of jumps through one table. */
	if (intmap_get(&walk->tables, table.table, &leads_to_entry)) {
		jump->loops_to_entry = leads_to_entry;
		return 1;
	}
	status = walk_update_listing(walk);
	if (status)
		return status;
	if (body_contains(walk->body, table.table))
		walk->listing.may_hold_data = true;
	count = count_entries(walk, &table);
	if (!count && table.count) {
		/* The bound may have held on one path only. */
		table.count = 0;
		count = count_entries(walk, &table);
	}
	if (!count)
		return 0;
	status = queue_labels(walk, jump, &table, count, values);
	if (!status)
		status = intmap_put(&walk->tables, table.table, jump->loops_to_entry);
	return status ? status : 1;
}
