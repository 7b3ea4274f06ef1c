// SPDX-License-Identifier: MIT
/* Reads the few DWARF location expressions that can hold at a function's entry. */
#include <dwarf.h>

#include "arch/abi.h"
#include "symbols/signature_scan.h"

#define LARGEST_ONE_BYTE_LEB128 127

struct reading {
	const Dwarf_Op *next;
	const Dwarf_Op *end;
	/* Any other frame base is a register that the prologue has yet to set. */
	bool frame_is_cfa;
};

/* Go writes expressions as blocks, which libdw refuses in DWARF 4. Short ones are encoded alike. */
static bool find_expression(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *attribute)
{
	Dwarf_Block block;

	if (!dwarf_attr(die, name, attribute))
		return false;
	if (attribute->form == DW_FORM_block1 && !dwarf_formblock(attribute, &block) &&
	    block.length <= LARGEST_ONE_BYTE_LEB128)
		attribute->form = DW_FORM_exprloc;
	return true;
}

static bool frame_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	return find_expression(function, DW_AT_frame_base, &attribute) &&
	       !dwarf_getlocation(&attribute, &operations, &count) && count == 1 &&
	       operations->atom == DW_OP_call_frame_cfa;
}

static const Dwarf_Op *accept(struct reading *reading, uint8_t first, uint8_t last)
{
	if (reading->next == reading->end || reading->next->atom < first ||
	    reading->next->atom > last)
		return NULL;
	return reading->next++;
}

static bool read_constant(struct reading *reading, struct piece *piece)
{
	const Dwarf_Op *literal = accept(reading, DW_OP_lit0, DW_OP_lit31);
	const Dwarf_Op *wide = literal ? NULL : accept(reading, DW_OP_const1u, DW_OP_consts);

	if (!literal && !wide)
		return true;
	piece->kind = PIECE_CONSTANT;
	piece->value = literal ? literal->atom - DW_OP_lit0 : (int64_t)wide->number;
	return accept(reading, DW_OP_stack_value, DW_OP_stack_value);
}

/* Leaves the piece missing, and reads nothing, if it has no description that is known here. */
static bool read_piece(struct reading *reading, struct piece *piece, uint32_t *is_address)
{
	const Dwarf_Op *operation;

	if ((operation = accept(reading, DW_OP_reg0, DW_OP_reg31))) {
		*piece = (struct piece){ PIECE_REGISTER, .value = operation->atom - DW_OP_reg0 };
	} else if ((operation = accept(reading, DW_OP_regx, DW_OP_regx))) {
		*piece = (struct piece){ PIECE_REGISTER, .value = (uint16_t)operation->number };
	} else if ((operation = accept(reading, DW_OP_breg0, DW_OP_breg31))) {
		*piece = (struct piece){ PIECE_REGISTER, .value = operation->atom - DW_OP_breg0 };
		*is_address = true;
		return !operation->number;
	} else if ((operation = accept(reading, DW_OP_fbreg, DW_OP_fbreg))) {
		*piece = (struct piece){ PIECE_STACK,
					 .value = (int64_t)(operation->number +
							    ARCH_RETURN_ADDRESS_BYTES) };
		*is_address |= accept(reading, DW_OP_deref, DW_OP_deref) != NULL;
		return reading->frame_is_cfa;
	} else if (accept(reading, DW_OP_call_frame_cfa, DW_OP_call_frame_cfa)) {
		*piece = (struct piece){ PIECE_STACK, .value = ARCH_RETURN_ADDRESS_BYTES };
	} else {
		return read_constant(reading, piece);
	}
	return true;
}

static bool read_location(struct reading reading, uint64_t size, bool may_end_early,
			  struct location *location)
{
	uint64_t covered = 0;

	while (reading.next < reading.end && location->count < MAX_PIECES) {
		struct piece *piece = &location->pieces[location->count++];
		const Dwarf_Op *boundary;

		if (!read_piece(&reading, piece, &location->is_address))
			return false;
		if (location->count == 1 && reading.next == reading.end) {
			piece->size = location->is_address ? sizeof(uint64_t) : size;
			return true;
		}
		boundary = accept(&reading, DW_OP_piece, DW_OP_piece);
		if (!boundary || boundary->number > size - covered || location->is_address)
			return false;
		piece->size = boundary->number;
		covered += piece->size;
	}
	return location->count && reading.next == reading.end && (may_end_early || covered == size);
}

/* Some versions of Go leave padding out, which would shift the pieces that follow it. */
static bool counts_padding(Dwarf_Die *function)
{
	Dwarf_Die unit;

	return dwarf_diecu(function, &unit, NULL, NULL) && dwarf_srclang(&unit) != DW_LANG_Go;
}

void scan_location(Dwarf_Die *function, Dwarf_Die *die, uint64_t entry, uint64_t size,
		   struct parameter *parameter)
{
	struct location location = { { { PIECE_CONSTANT, size, 0 } }, .count = 1 };
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	ptrdiff_t at = 0;
	size_t count;

	if (die_constant(die, &location.pieces[0].value)) {
		parameter->whereabouts = WHEREABOUTS_THROUGHOUT;
		parameter->location = location;
	}
	if (!find_expression(die, DW_AT_location, &attribute))
		return;
	while ((at = dwarf_getlocations(&attribute, at, &base, &start, &end, &operations, &count)) >
	       0) {
		struct reading reading = { operations, operations + count, frame_is_cfa(function) };

		if (count)
			parameter->whereabouts = WHEREABOUTS_LATER;
		/* An empty range at the entry holds the value from before the first statement. */
		if (start != entry && (start > entry || end <= entry))
			continue;
		location = (struct location){ 0 };
		if (!read_location(reading, size, counts_padding(function), &location))
			return;
		parameter->location = location;
		parameter->whereabouts =
			end == (Dwarf_Addr)-1 ? WHEREABOUTS_THROUGHOUT : WHEREABOUTS_AT_ENTRY;
		return;
	}
}
