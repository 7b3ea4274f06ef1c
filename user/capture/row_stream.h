/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Valid until the next row is read. Columns that the capture lacks are zero in `base`. */
struct stored_row {
	struct row base;
	const int64_t *columns; /* as stored: the capture's base columns, then the samples */
};

/* One sample of a row. `number` is to be read as unsigned if its column is. */
struct sample {
	bool known;
	int64_t number;
	const struct captured_string *string; /* only for a known string */
};

static inline struct sample row_sample(const struct capture *capture,
				       const struct captured_function *function,
				       const struct stored_row *row, size_t column)
{
	int64_t number = row->columns[capture->base_columns.count + column];

	if (!row_knows_sample(&row->base, column))
		return (struct sample){ 0 };
	if (function->samples.items[column].type != SAMPLE_KIND_STRING)
		return (struct sample){ .known = true, .number = number };
	if ((uint64_t)number >= capture->strings.count)
		return (struct sample){ 0 };
	return (struct sample){ true, number, &capture->strings.items[number] };
}

/*
 * One of the function's `slowest_rows`, in no order; valid until capture_close(). None of them is
 * a retained row, so a ranking looks at both.
 */
struct stored_row slowest_row(const struct capture *capture,
			      const struct captured_function *function, size_t index);

/* Whether each string that the row names is among the capture's. */
bool row_strings_exist(const struct capture *capture, const struct captured_function *function,
		       const struct stored_row *row);

/* One function's retained rows in order of sequence, a block at a time. All zeroes is closed. */
struct row_stream {
	const struct capture *capture;
	const struct captured_function *function;
	int fd;
	int64_t *block;
	const int64_t *next;
	size_t buffered;
	uint64_t sequence; /* of the next row */
};

/* The caller closes `stream`, after failure too. */
int row_stream_open(struct row_stream *stream, const struct capture *capture,
		    const struct captured_function *function, struct error *err);
void row_stream_close(struct row_stream *stream);

/* Returns 1 with a row, 0 at the end, or a negative errno. */
int row_stream_next(struct row_stream *stream, struct stored_row *row, struct error *err);

/*
 * Checks a function's file in one pass: its size, its SHA-256, and that each row is in its slot.
 * Adds the rows to `statistics` unless that is NULL.
 */
int rows_verify(const struct capture *capture, const struct captured_function *function,
		struct call_statistics *statistics, struct error *err);
