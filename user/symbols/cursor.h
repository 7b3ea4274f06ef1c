/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Reads little-endian values in turn. Running off the end sets `failed`, after which every read
 * gives 0, so a parser need check only once.
 */
struct cursor {
	const uint8_t *bytes;
	size_t left;
	uint64_t address; /* of bytes[0] */
	bool failed;
};

/* NULL `bytes` make a cursor that has failed. */
struct cursor cursor_over(const void *bytes, size_t size, uint64_t address);
void cursor_fail(struct cursor *cursor);

/* Both step over `size` bytes and return them. */
const uint8_t *cursor_take(struct cursor *cursor, uint64_t size);
struct cursor cursor_split(struct cursor *cursor, uint64_t size);

/* A copy that starts `offset` bytes further on. */
struct cursor cursor_from(struct cursor cursor, uint64_t offset);

uint64_t cursor_unsigned(struct cursor *cursor, size_t size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

/* NULL unless it ends within `most` bytes. */
const char *cursor_string(struct cursor *cursor, size_t most);

/*
 * A pointer in a DW_EH_PE_* encoding, absolute or relative to itself. Indirection is not followed.
 */
uint64_t cursor_pointer(struct cursor *cursor, uint8_t encoding);
