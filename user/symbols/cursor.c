// SPDX-License-Identifier: MIT
#include "symbols/cursor.h"

#include <dwarf.h>
#include <string.h>

struct cursor cursor_over(const void *bytes, size_t size, uint64_t address)
{
	return (struct cursor){ bytes, bytes ? size : 0, address, !bytes };
}

void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *taken = cursor->bytes;

	if (cursor->failed || size > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->bytes += size;
	cursor->left -= size;
	cursor->address += size;
	return taken;
}

struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	uint64_t address = cursor->address;

	return cursor_over(cursor_take(cursor, size), size, address);
}

struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	while (bytes && size--)
		value = value << 8 | bytes[size];
	return value;
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
	return read_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)read_leb(cursor, true);
}

const char *cursor_string(struct cursor *cursor, size_t most)
{
	size_t window = cursor->left < most ? cursor->left : most;
	const uint8_t *end = window ? memchr(cursor->bytes, 0, window) : NULL;

	if (!end) {
		cursor_fail(cursor);
		return NULL;
	}
	return (const char *)cursor_take(cursor, end - cursor->bytes + 1);
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t format)
{
	switch (format) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_unsigned(cursor, 8);
	case DW_EH_PE_udata4:
		return cursor_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_unsigned(cursor, 4);
	case DW_EH_PE_udata2:
		return cursor_unsigned(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_unsigned(cursor, 2);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uint64_t cursor_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint64_t place = cursor->address;
	uint64_t value = read_encoded(cursor, encoding & 0x0f);

	switch (encoding & 0x70) {
	case DW_EH_PE_absptr:
		return value;
	case DW_EH_PE_pcrel:
		return value ? place + value : 0;
	default:
		cursor_fail(cursor);
		return 0;
	}
}
