// SPDX-License-Identifier: MIT
#include "symbols/object.h"

#include "base/sorted.h"
#include "symbols/image.h"
#include "symbols/tables.h"

const struct segment *object_segment_at(const struct object *object, uint64_t address)
{
	vec_for_each(segment, &object->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

static bool range_to_offset(const struct object *object, uint64_t address, uint64_t size,
			    uint64_t *offset)
{
	const struct segment *segment = object_segment_at(object, address);

	if (!segment || size > segment->address + segment->size - address)
		return false;
	*offset = address - segment->address + segment->offset;
	return true;
}

bool object_address_to_offset(const struct object *object, uint64_t address, uint64_t *offset)
{
	return range_to_offset(object, address, 1, offset);
}

bool object_offset_to_address(const struct object *object, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &object->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const struct address_range *object_code_at(const struct object *object, uint64_t address)
{
	const struct address_range *range =
		sorted_floor(object->code.items, object->code.count, start, address);

	return range && address < range->end ? range : NULL;
}

const uint8_t *object_bytes(const struct object *object, uint64_t address, uint64_t size)
{
	uint64_t offset;

	if (!range_to_offset(object, address, size, &offset))
		return NULL;
	return image_bytes(object->image, offset, size);
}

bool object_read(const struct object *object, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset;

	return range_to_offset(object, address, size, &offset) &&
	       image_read(object->image, offset, buffer, size);
}

bool object_section_range(const struct object *object, const char *name,
			  struct address_range *range)
{
	const Elf64_Shdr *section = section_named(object, name);

	if (!section || section->sh_size > UINT64_MAX - section->sh_addr)
		return false;
	*range = (struct address_range){ section->sh_addr, section->sh_addr + section->sh_size };
	return true;
}
