/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/recording.h"

/* The part of a recording for functions whose rows say more than the base columns. */

struct function_shape {
	enum function_kind kind;
	const char *where; /* the filter that its rows passed, or NULL */
	size_t column_count;
	size_t counter_count; /* the last columns are those of --counter */
	const char *names[ROW_SAMPLE_FLAG_COUNT];
	enum sample_kind kinds[ROW_SAMPLE_FLAG_COUNT];
};

/* Ignored if the row's flags say that it could not be read. */
struct sample_value {
	int64_t number;
	const char *text; /* for a string: any bytes, copied if they are kept */
	uint32_t text_bytes;
	bool is_cut;
};

/* Before the function's first row. Returns 0 or -ENOMEM. */
int recording_shape_function(struct recording *recording, size_t function,
			     const struct function_shape *shape);

/* As recording_add_row(), with a value for each of the function's columns. */
void recording_add_sampled_row(struct recording *recording, size_t function, const struct row *row,
			       const struct sample_value *values);
