/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/request.h"
#include "record/session/values.h"

/* Keys and states are known by their text, so that all types, and all captures, compare alike. */

#define STATE_PART_BYTES 256

struct state_text {
	char text[MAX_KEY_PARTS * STATE_PART_BYTES];
};

/* Joins the values with commas. One that looks like an address is in hex. */
void state_text_format(struct state_text *to, const struct sample_value *values,
		       const enum column_type *types, size_t count);
