/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/mappings/address_spaces.h"
#include "symbols/eh_frame.h"

/* What unwinding needs to know about an address in code, worked out once. */
struct frame_guides;

enum guide_source {
	GUIDE_NONE, /* nothing shows the frame, which may or may not have a frame pointer */
	GUIDE_UNREADABLE,
	GUIDE_TABLE,
	GUIDE_GO_TABLE,
	GUIDE_CODE,
};

struct frame_guide {
	enum guide_source source;
	struct frame_row row;	 /* by the frame pointer, where the source shows nothing */
	bool uses_frame_pointer; /* so it is not merely left over from a caller */
	/* The rest are for a return address. */
	bool can_be_returned_to;
	bool callee_has_table; /* it follows a direct call of a function that has one */
	uint64_t callee;       /* of a direct call, as the place's address is; or 0 */
};

struct guide_request {
	const struct address_space *space;
	pid_t tid;
	struct code_place place;
	bool is_return_address;
	/* The bytes from the address on, as they were at the sample; may be empty. */
	const uint8_t *code;
	size_t code_bytes;
};

/* NULL without memory. */
struct frame_guides *frame_guides_create(void);
void frame_guides_free(struct frame_guides *guides);

/* The result lasts until the next call. */
const struct frame_guide *frame_guides_find(struct frame_guides *guides,
					    const struct guide_request *request);

/* NULL if the file has none that can be read. It lasts as long as `guides`. */
const struct eh_frame *frame_guides_table(struct frame_guides *guides,
					  const struct code_file *file);

/* The row of a frame that has only `bytes` on the stack besides its return address. */
struct frame_row frame_row_of_size(int32_t bytes);
struct frame_row frame_row_by_frame_pointer(void);
