/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"
#include "capture/recording.h"
#include "capture/statistics.h"

/*
 * A capture on disk, checked. Its strings are valid UTF-8, may hold control codes, and live until
 * capture_close(). Those that a capture need not have are NULL.
 */

enum sample_type {
	SAMPLE_SIGNED,
	SAMPLE_UNSIGNED,
	SAMPLE_STRING,
};

struct sample_column {
	const char *name;
	enum sample_type type;
};

struct captured_function {
	const char *label;
	struct function_facts facts;
	uint64_t calls_seen;
	uint64_t calls_filtered;
	uint64_t calls_open;
	int64_t oldest_open_ns; /* the start of the longest open call, or 0 */
	uint64_t rows_retained;
	uint64_t ring_rows;
	size_t columns;
	VEC(struct sample_column) samples;
	const char *path; /* within the folder */
	const char *sha256;
	/* Those stored, or else those of the retained rows: `statistics.calls` tells. */
	struct call_statistics statistics;
};

struct captured_error {
	const char *cause;
	const char *advice;
	uint64_t count;
};

struct capture {
	char *folder_path;
	int folder;
	char *manifest_name;
	struct json_t *manifest;
	bool from_observer;
	bool swap_bytes;
	const char *program;
	const char *comment;
	const char *host;
	const char *started_at; /* RFC 3339 */
	int64_t pid;
	int64_t started_ns;
	int64_t finished_ns;
	int stop_signal;
	uint64_t rows_asked;
	VEC(const char *) base_columns;
	VEC(struct captured_function) functions; /* by label */
	VEC(struct captured_error) errors;	 /* by cause; none has a count of zero */
	VEC(struct blind_interval) blind_intervals;
	uint64_t blind_interval_count; /* those not listed too */
};

enum capture_check {
	CHECK_EVERYTHING,
	/* For a capture just written: files are read only where statistics must come from rows. */
	CHECK_MANIFEST,
};

/* `path` is a capture's folder or its JSON file. The caller closes `capture`, after failure too. */
int capture_open(const char *path, enum capture_check check, struct capture *capture,
		 struct error *err);
void capture_close(struct capture *capture);

static inline bool function_covers_all_calls(const struct captured_function *function)
{
	return function->statistics.calls == function->calls_seen;
}

/* Whether rows say where time off the CPU went, which the Python observer's do not. */
static inline bool capture_splits_waits(const struct capture *capture)
{
	return !capture->from_observer;
}
