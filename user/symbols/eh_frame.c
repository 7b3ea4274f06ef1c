// SPDX-License-Identifier: MIT
#include "symbols/eh_frame.h"

#include <dwarf.h>

#include "arch/abi.h"
#include "base/sorted.h"
#include "symbols/frame_entry.h"
#include "symbols/tables.h"

struct eh_frame {
	struct cursor section;
	VEC(struct fde) entries;
};

/* Where the records are, and how to tell the last when no section header gives their size. */
struct extent {
	struct cursor bytes;
	bool ends_at_terminator;
	uint64_t fde_count;
};

static struct extent extent_from_index(const struct object *object, const Elf64_Phdr *header)
{
	struct cursor index = cursor_at_address(object, header->p_vaddr, 32);
	uint64_t version = cursor_unsigned(&index, 1);
	uint8_t address_encoding = cursor_unsigned(&index, 1);
	uint8_t count_encoding = cursor_unsigned(&index, 1);
	struct extent extent = { .ends_at_terminator = true, .fde_count = UINT64_MAX };

	cursor_take(&index, 1);
	extent.bytes = cursor_at_address(object, cursor_pointer(&index, address_encoding),
					 MAX_TABLE_BYTES);
	if (count_encoding != DW_EH_PE_omit)
		extent.fde_count = cursor_pointer(&index, count_encoding);
	if (index.failed || version != 1)
		cursor_fail(&extent.bytes);
	return extent;
}

static struct extent find_extent(const struct object *object)
{
	const Elf64_Shdr *section = section_named(object, ".eh_frame");
	const Elf64_Phdr *index = program_header_of_type(object, PT_GNU_EH_FRAME);

	if (section)
		return (struct extent){ cursor_at_section(object, section), false, UINT64_MAX };
	return index && index->p_filesz ? extent_from_index(object, index) : (struct extent){ 0 };
}

/* Linkers leave the FDEs of discarded functions behind, empty or at address 0. */
static bool covers_code(const struct object *object, const struct fde *fde)
{
	const struct segment *segment = object_segment_at(object, fde->start);

	return fde->start && fde->start < fde->end && segment && segment->executable &&
	       fde->end <= segment->address + segment->size;
}

static int read_entries(const struct object *object, struct extent extent, struct eh_frame *frames)
{
	uint64_t position = 0;

	frames->section = extent.bytes;
	while (position < extent.bytes.left && extent.fde_count) {
		struct frame_entry entry;
		enum frame_record record = frame_entry_read(extent.bytes, &position, &entry);

		if (record == FRAME_RECORD_MALFORMED || frames->entries.count == MAX_FILE_FUNCTIONS)
			return -EBADMSG;
		if (record == FRAME_RECORD_END && extent.ends_at_terminator)
			break;
		if (record != FRAME_RECORD_FDE || !covers_code(object, &entry.fde))
			continue;
		extent.fde_count--;
		if (vec_push(&frames->entries, entry.fde))
			return -ENOMEM;
	}
	return extent.bytes.failed ? -EBADMSG : 0;
}

static int compare_entries(const void *a, const void *b)
{
	const struct fde *left = a, *right = b;

	return THREE_WAY(left->start, right->start) ?: THREE_WAY(left->end, right->end);
}

int eh_frame_load(const struct object *object, struct eh_frame **frames, struct error *err)
{
	struct eh_frame *loaded = calloc(1, sizeof(*loaded));
	int status = loaded ? read_entries(object, find_extent(object), loaded) : -ENOMEM;

	if (status) {
		eh_frame_free(loaded);
		return status == -ENOMEM ? fail_no_memory(err)
					 : fail_damaged(err, object, "unwind table");
	}
	vec_sort(&loaded->entries, compare_entries);
	*frames = loaded;
	return 0;
}

void eh_frame_free(struct eh_frame *frames)
{
	if (frames)
		vec_free(&frames->entries);
	free(frames);
}

const struct fde *eh_frame_all(const struct eh_frame *frames, size_t *count)
{
	*count = frames->entries.count;
	return frames->entries.items;
}

const struct fde *eh_frame_find(const struct eh_frame *frames, uint64_t address)
{
	const struct fde *fde =
		sorted_floor(frames->entries.items, frames->entries.count, start, address);

	return fde && address < fde->end ? fde : NULL;
}

bool eh_frame_row(const struct eh_frame *frames, uint64_t address, struct frame_row *row)
{
	const struct fde *fde = eh_frame_find(frames, address);
	uint64_t position = fde ? fde->position : 0;
	struct frame_entry entry;

	return fde && frame_entry_read(frames->section, &position, &entry) == FRAME_RECORD_FDE &&
	       frame_entry_row(&entry, address, row);
}

bool eh_frame_cfa(const struct eh_frame *frames, uint64_t address, struct cfa_rule *rule)
{
	struct frame_row row;
	const struct register_rule *returns = &row.registers[CFA_PC];

	if (!eh_frame_row(frames, address, &row))
		return false;
	*rule = (struct cfa_rule){
		.is_expression = row.cfa.kind != RULE_SAME,
		.base = row.base,
		.offset = row.offset,
		.return_undefined = frame_row_is_outermost(&row),
		.return_moved = returns->kind != RULE_AT_OFFSET ||
				returns->value != -ARCH_RETURN_ADDRESS_BYTES,
	};
	return true;
}
