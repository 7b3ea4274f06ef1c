// SPDX-License-Identifier: MIT
#include "symbols/signatures.h"

#include <string.h>

#include "symbols/signature_scan.h"
#include "symbols/store.h"

/* Keeps sums of sizes and offsets, in bits, far from overflow. */
#define LARGEST_SIZE (1ULL << 48)

struct reception {
	const uint8_t *bytes;
	size_t left;
};

/* Sets `*items` to a copy of the next table. */
static bool receive(struct reception *reception, void *items, size_t *count, size_t item_size)
{
	size_t sent;
	void *copy;

	if (reception->left < sizeof(sent))
		return false;
	memcpy(&sent, reception->bytes, sizeof(sent));
	reception->left -= sizeof(sent);
	if (sent > reception->left / item_size)
		return false;
	copy = calloc(sent + 1, item_size);
	if (!copy)
		return false;
	memcpy(copy, reception->bytes + sizeof(sent), sent * item_size);
	reception->bytes += sizeof(sent) + sent * item_size;
	reception->left -= sent * item_size;
	memcpy(items, (void *)&copy, sizeof(copy));
	*count = sent;
	return true;
}

#define RECEIVE(table, reception, all)                                       \
	receive(reception, (void *)&(all)->table.items, &(all)->table.count, \
		sizeof(*(all)->table.items))

static bool is_sound_location(const struct location *location)
{
	if (location->count > MAX_PIECES)
		return false;
	for (uint32_t i = 0; i < location->count; i++) {
		const struct piece *piece = &location->pieces[i];

		if (piece->size > LARGEST_SIZE ||
		    (piece->kind == PIECE_STACK && piece->value > (int64_t)LARGEST_SIZE))
			return false;
	}
	return true;
}

/* The child ran a parser on untrusted input, so its answer is untrusted too. */
static bool is_sound(const struct signatures *all)
{
	size_t types = all->types.count, text = all->text.count;
	bool sound = types && text && !all->text.items[text - 1];

	vec_for_each(function, &all->functions)
		sound &= function->result < types &&
			 (uint64_t)function->first_parameter + function->parameter_count <=
				 all->parameters.count;
	vec_for_each(parameter, &all->parameters)
		sound &= parameter->name < text && parameter->type < types &&
			 is_sound_location(&parameter->location);
	vec_for_each(type, &all->types)
		sound &= type->name < text && type->target < types && type->size <= LARGEST_SIZE &&
			 (uint64_t)type->first_field + type->field_count <= all->fields.count;
	vec_for_each(field, &all->fields)
		sound &= field->name < text && field->type < types &&
			 field->bit_offset <= LARGEST_SIZE;
	vec_for_each(enumerator, &all->enumerators)
		sound &= enumerator->name < text;
	return sound;
}

int signatures_load(const struct symbols *symbols, const struct signature_wishes *wishes,
		    struct signatures *signatures, struct error *err)
{
	auto_vec byte_list answer = { 0 };
	int status = dwarf_job_run(symbols->dwarf, signature_scan, wishes, &answer);
	struct reception reception = { answer.items, answer.count };

	if (!status &&
	    !(FOR_EACH_SIGNATURE_TABLE(RECEIVE, &reception, signatures) && is_sound(signatures)))
		status = -EBADMSG;
	return status ? dwarf_job_fail(symbols->dwarf, status, err) : 0;
}

void signatures_free(struct signatures *signatures)
{
	vec_free(&signatures->functions);
	vec_free(&signatures->parameters);
	vec_free(&signatures->types);
	vec_free(&signatures->fields);
	vec_free(&signatures->enumerators);
	vec_free(&signatures->text);
}

const struct signature *signatures_find(const struct signatures *signatures, uint64_t address)
{
	vec_for_each(function, &signatures->functions)
		if (function->address == address)
			return function;
	return NULL;
}
