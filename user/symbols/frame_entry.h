/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/cursor.h"
#include "symbols/eh_frame.h"

/* An FDE with what its CIE adds. */
struct frame_entry {
	struct fde fde;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	uint8_t address_encoding;
	struct cursor initial_program;
	struct cursor program;
};

enum frame_record {
	FRAME_RECORD_MALFORMED,
	FRAME_RECORD_END,
	FRAME_RECORD_CIE,
	FRAME_RECORD_FDE,
};

/* Steps `*position` over one record of the .eh_frame in `section`. Fills `entry` for an FDE. */
enum frame_record frame_entry_read(struct cursor section, uint64_t *position,
				   struct frame_entry *entry);

/* Runs the entry's programs as far as `address`. */
bool frame_entry_row(const struct frame_entry *entry, uint64_t address, struct frame_row *row);
