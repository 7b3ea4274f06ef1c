// SPDX-License-Identifier: MIT
#include "symbols/frame_entry.h"

#include <dwarf.h>

#include "symbols/bounds.h"

#define MAX_AUGMENTATION_BYTES 16

struct augmentation {
	bool has_data;
	uint8_t lsda_encoding;
};

static struct cursor read_record(struct cursor *section)
{
	uint64_t length = cursor_unsigned(section, 4);

	if (length == UINT32_MAX)
		length = cursor_unsigned(section, 8);
	return cursor_split(section, length);
}

static bool read_augmentation(const char *letters, struct cursor data, struct frame_entry *entry,
			      struct augmentation *augmentation)
{
	uint8_t encoding;

	for (; *letters; letters++) {
		switch (*letters) {
		case 'L':
			augmentation->lsda_encoding = cursor_unsigned(&data, 1);
			break;
		case 'R':
			entry->address_encoding = cursor_unsigned(&data, 1);
			break;
		case 'P':
			encoding = cursor_unsigned(&data, 1);
			cursor_pointer(&data, encoding); /* the personality routine */
			break;
		case 'S':
			entry->fde.signal_frame = true;
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool read_cie(struct cursor place, struct frame_entry *entry,
		     struct augmentation *augmentation)
{
	struct cursor cie = read_record(&place);
	uint64_t id = cursor_unsigned(&cie, 4);
	uint64_t version = cursor_unsigned(&cie, 1);
	const char *letters = cursor_string(&cie, MAX_AUGMENTATION_BYTES);

	if (!letters || id || (version != 1 && version != 3))
		return false;
	entry->code_alignment = cursor_uleb(&cie);
	entry->data_alignment = cursor_sleb(&cie);
	entry->return_register = version == 1 ? cursor_unsigned(&cie, 1) : cursor_uleb(&cie);
	augmentation->has_data = letters[0] == 'z';
	if (letters[0] && !augmentation->has_data)
		return false;
	if (augmentation->has_data &&
	    !read_augmentation(letters + 1, cursor_split(&cie, cursor_uleb(&cie)), entry,
			       augmentation))
		return false;
	entry->initial_program = cie;
	return !cie.failed && cie.left <= MAX_UNWIND_ENTRY_BYTES;
}

static bool read_fde(struct cursor record, const struct augmentation *augmentation,
		     struct frame_entry *entry)
{
	struct fde *fde = &entry->fde;

	fde->start = cursor_pointer(&record, entry->address_encoding);
	fde->end = fde->start + cursor_pointer(&record, entry->address_encoding & 0x0f);
	if (augmentation->has_data) {
		struct cursor data = cursor_split(&record, cursor_uleb(&record));

		if (augmentation->lsda_encoding != DW_EH_PE_omit)
			fde->lsda = cursor_pointer(&data, augmentation->lsda_encoding);
		if (data.failed)
			return false;
	}
	entry->program = record;
	return !record.failed && record.left <= MAX_UNWIND_ENTRY_BYTES;
}

enum frame_record frame_entry_read(struct cursor section, uint64_t *position,
				   struct frame_entry *entry)
{
	struct augmentation augmentation = { .lsda_encoding = DW_EH_PE_omit };
	struct cursor rest = cursor_from(section, *position);
	struct cursor record = read_record(&rest);

	*entry = (struct frame_entry){ .fde.position = *position };
	*position = rest.address - section.address;
	if (!record.failed && !record.left)
		return FRAME_RECORD_END;

	uint64_t here = record.address - section.address;
	uint64_t back_to_cie = cursor_unsigned(&record, 4);

	if (record.failed)
		return FRAME_RECORD_MALFORMED;
	if (!back_to_cie)
		return FRAME_RECORD_CIE;
	if (!read_cie(cursor_from(section, here - back_to_cie), entry, &augmentation) ||
	    !read_fde(record, &augmentation, entry))
		return FRAME_RECORD_MALFORMED;
	return FRAME_RECORD_FDE;
}
