/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "capture/facts.h"
#include "capture/row.h"

/* A capture while it is in memory: a bounded ring and running statistics for each function. */
struct recording;

struct recording_limits {
	uint64_t rows;	       /* for each function */
	uint64_t memory_bytes; /* for all rings together */
	uint64_t slowest;      /* calls kept for each function, however its ring wraps */
};

/* Of a function whose rows say more than the base columns. */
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

/* Every string passed to a recording is copied. Functions that return int give 0 or -ENOMEM. */
struct recording *recording_create(const struct recording_limits *limits);
void recording_free(struct recording *recording);

/* Functions are numbered from 0 in the order added. Labels must differ. */
int recording_add_function(struct recording *recording, const char *label);
int recording_describe_function(struct recording *recording, size_t function,
				const struct function_facts *facts);

/*
 * The hot path. Sets the sequence itself. Rows should come in order of end_ns; one that comes late
 * is moved back to its place. It cannot fail: without memory a ring stops growing and wraps.
 * Any sample columns of the function are marked unread.
 */
void recording_add_row(struct recording *recording, size_t function, const struct row *row);

/* Before the function's first row. */
int recording_shape_function(struct recording *recording, size_t function,
			     const struct function_shape *shape);

/* As recording_add_row(), with a value for each of the function's columns. */
void recording_add_sampled_row(struct recording *recording, size_t function, const struct row *row,
			       const struct sample_value *values);

/*
 * Whether a row that was added is still in its ring or among the slowest. Only its times and flags
 * are used. One that ended just when the ring's oldest did counts as there.
 */
bool recording_keeps_row(const struct recording *recording, size_t function, const struct row *row);

/* A call still running at the end; only tid, pid, depth and start_ns are used. */
int recording_add_open_call(struct recording *recording, size_t function, const struct row *row);

const char *recording_function_label(const struct recording *recording, size_t function);
uint64_t recording_calls_seen(const struct recording *recording, size_t function);

/*
 * Adds to an entry of observerErrors. `advice` tells the report's reader the cause and the remedy.
 */
int recording_count_error(struct recording *recording, const char *cause, const char *advice,
			  uint64_t count);

/* The first 10,000 are listed and the rest counted. */
int recording_add_blind_interval(struct recording *recording, const struct blind_interval *blind);

/* A later name for a thread replaces the earlier. The first 65,536 threads are kept. */
int recording_name_thread(struct recording *recording, int64_t tid, const char *name);

/* For recording_add_source() to consult and add to. */
struct checksum_memory;
void recording_borrow_checksums(struct recording *recording, struct checksum_memory *memory);

/* Hashes the file now, through `fd`, without moving its offset. */
int recording_add_source(struct recording *recording, const char *path, int fd, struct error *err);

struct json_t;

/*
 * See capture/sections.h. Takes `facts`, a JSON object, and `content`, from malloc() or NULL,
 * whatever happens. Replaces an earlier section of this name, which must be a literal. Fails with
 * -ENOMEM, as when `facts` is NULL.
 */
int recording_set_section(struct recording *recording, const char *name, struct json_t *facts,
			  void *content, size_t bytes);
