/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* What a recording is told, and a reader gives back unchanged. */

enum function_kind {
	KIND_FUNCTION,
	KIND_STEP,
	KIND_CYCLE,
	/* Its rows may overlap and belong to no call path. They have the thread that began them. */
	KIND_SPAN,
};

enum sample_kind {
	SAMPLE_KIND_SIGNED,
	SAMPLE_KIND_UNSIGNED,
	SAMPLE_KIND_STRING,
};

/* Measured on an empty function probed the same way. Zero if it could not be measured. */
struct probe_cost {
	int64_t per_call_ns; /* what a call costs the target */
	int64_t in_row_ns;   /* the part that falls inside the row's wall time */
};

struct function_facts {
	const char *symbol;
	const char *file;
	const char *build_id; /* or NULL */
	uint64_t address;
	const char *returns;
	const char *returns_reason;
	struct probe_cost cost;
	uint64_t calls_lost;
	uint64_t calls_filtered;
	const char *note; /* for the reader of the report, such as why it got no calls; or NULL */
};

/* Calls in this interval are neither rows nor counted losses. */
struct blind_interval {
	int64_t pid;
	int64_t start_ns;
	int64_t end_ns;
	const char *cause;
};
