/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* What all windows so far add up to, in a bounded number of series. */

#define LATENCY_BOUNDS 25
#define MAX_FUNCTION_SERIES 200
#define MAX_CAUSE_SERIES 64
#define OTHER_LABEL "(other)"

/* The same on every host, so that histograms add up across a fleet. */
extern const uint64_t latency_bounds_ns[LATENCY_BOUNDS];

struct function_totals {
	char *label;			      /* escaped as a label's value */
	uint64_t buckets[LATENCY_BOUNDS + 1]; /* not cumulative; the last has no bound */
	double wall_seconds;
	double calls;
	double raised;
	double filtered;
	double lost;
	double open;
	double without_cpu;
	double cpu_seconds;
	double runqueue_seconds;
	double blocked_seconds;
	double armed_seconds; /* 0 for OTHER_LABEL, whose members have no common time */
	double probe_seconds;
};

struct cause_total {
	char *label;
	uint64_t count;
};

/* All zeroes is an empty one. */
struct totals {
	VEC(struct function_totals) functions;
	VEC(struct cause_total) causes;
	bool has_other; /* some function found no room */
	double traced_seconds;
	bool is_disturbed; /* by --branches */
	uint64_t blind_intervals;
};

/* Returns 0 or -ENOMEM. */
int totals_add(struct totals *totals, const struct capture *capture);
void totals_free(struct totals *totals);

/* Any name as the text between a label's quotes, for the caller to free; or NULL. */
char *label_escape(const char *name);
