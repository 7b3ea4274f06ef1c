/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"
#include "capture/counter_totals.h"
#include "capture/facts.h"
#include "capture/statistics.h"

/*
 * A capture on disk, checked. Its strings are valid UTF-8, may hold control codes, and live until
 * capture_close(). Those that a capture need not have are NULL.
 */

struct sample_column {
	const char *name;
	enum sample_kind type;
	uint64_t unread; /* of all calls seen */
	bool is_counter;
	struct counter_totals totals;
};

struct captured_string {
	const char *bytes; /* as the target had them, with no terminator */
	uint32_t length;
	bool is_cut;
	char *text; /* to show: NUL and what is not UTF-8 as \xNN, and "..." after a cut */
};

/* A file that the manifest lists beside the rings. `path` is NULL if there is none. */
struct listed_file {
	const char *path;
	const char *sha256;
	uint64_t bytes;
	char *content;
};

struct pause {
	int64_t from_ns;
	int64_t to_ns;
};

/* What a budget did to a function; see capture/budget.h. All zeroes without a budget. */
struct function_arming {
	bool is_metered;
	double probe_ns;
	int64_t paused_ns;
	int64_t absent_ns; /* the length of the merged captures that did not probe it */
	uint64_t pause_count;
	VEC(struct pause) pauses; /* the newest, in order; none in a merged capture */
	double calls_missed;	  /* an estimate of those made in the pauses */
	double missed_margin;	  /* two standard errors of that; NAN if unknown */
	double probe_share;	  /* of a core, while the calls behind that estimate were counted */
};

struct captured_budget {
	double percent;	      /* 0 for none; of merged captures, the largest */
	double worst_percent; /* the probes' share of the dearest second */
	bool was_exceeded;
};

#define NOT_SELECTED SIZE_MAX

struct captured_function {
	const char *label;
	enum function_kind kind;
	const char *where; /* the filter that its rows passed */
	struct function_facts facts;
	struct function_arming arming;
	uint64_t calls_seen;
	uint64_t calls_filtered;
	uint64_t calls_open;
	VEC(struct row) open_calls; /* with only tid, pid, depth and start_ns */
	int64_t oldest_open_ns;	    /* the start of the longest open call, or 0 */
	uint64_t rows_retained;
	uint64_t ring_rows;
	size_t columns;
	VEC(struct sample_column) samples;
	uint64_t strings_not_kept; /* for lack of room; these are among the unread */
	/* The slowest of the calls that are not retained rows. See slowest_row(). */
	uint64_t slowest_rows;
	uint64_t slowest_offset;
	/* In a capture_set: a number that it shares with the same function of other captures. */
	size_t set_index;
	/* In a capture_set: its place among the functions of `merged`, or NOT_SELECTED. */
	size_t merged_index;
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
	bool has_branches; /* recording them disturbed its times */
	const char *program;
	const char *comment;
	const char *host;
	const char *started_at; /* RFC 3339 */
	int64_t pid;
	int64_t started_ns;
	int64_t finished_ns;
	int stop_signal;
	uint64_t rows_asked;
	int64_t slower_than_ns; /* only slower calls got rows; 0 for all */
	bool mixes_slower_than; /* merged captures differ in that, and it is their largest */
	struct captured_budget budget;
	struct listed_file strings_file;
	struct listed_file slowest_file;
	VEC(struct captured_string) strings;
	bool strings_checked; /* they were loaded, so rows can be checked against them */
	VEC(const char *) base_columns;
	VEC(struct captured_function) functions; /* by label */
	VEC(struct captured_error) errors;	 /* by cause; none has a count of zero */
	VEC(struct blind_interval) blind_intervals;
	uint64_t blind_interval_count; /* those not listed too */
};

enum capture_check {
	CHECK_EVERYTHING,
	/* For a capture just written: files are read only where statistics must come from rows,
	 * and there are no strings or slowest calls. */
	CHECK_MANIFEST,
};

/* `path` is a capture's folder or its JSON file. The caller closes `capture`, after failure too. */
int capture_open(const char *path, enum capture_check check, struct capture *capture,
		 struct error *err);
void capture_close(struct capture *capture);

/* NULL if the capture has no name for it. */
const char *capture_thread_name(const struct capture *capture, int64_t tid);

static inline bool function_covers_all_calls(const struct captured_function *function)
{
	return function->statistics.calls == function->calls_seen;
}

/* Whether rows say where time off the CPU went, which the Python observer's do not. */
static inline bool capture_splits_waits(const struct capture *capture)
{
	return !capture->from_observer;
}
