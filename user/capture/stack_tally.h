/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/stack_data.h"

/* What bounds the memory of stack samples. docs/stacks.md lists these for users. */
#define MAX_STACK_LOCATIONS 190000
#define MAX_STACK_NODES 1300000
#define MAX_STACK_TOTALS 500000
#define MAX_STACK_THREADS 65536
#define MAX_TIMELINE_SAMPLES (1 << 20)

/* Locations that every tally starts with. Each has a function of the same index. */
enum {
	LOCATION_UNKNOWN,
	LOCATION_KERNEL,
	LOCATION_UNKNOWN_CALLERS,
	LOCATION_NOT_KEPT,
	LOCATION_UNNAMED_GENERATED,
};

/* Stack data while it grows. */
struct stack_tally {
	struct stack_data data;
	struct intmap node_by_parent_and_location;
	struct intmap total_by_thread_and_node;
};

/* Returns 0 or -ENOMEM. Free it either way. */
int stack_tally_init(struct stack_tally *tally);
void stack_tally_free(struct stack_tally *tally);

/* A location with no places yet, or LOCATION_NOT_KEPT. */
uint32_t stack_tally_add_location(struct stack_tally *tally, uint32_t file, uint64_t address);

/* Gives a location its one place, in a new function. Returns 0 or -ENOMEM. */
int stack_tally_name_location(struct stack_tally *tally, uint32_t location, enum code_kind kind,
			      uint32_t name);

/*
 * Counts a sample of 1 to STACK_MAX_DEPTH locations, innermost first. Without room for a new
 * stack it keeps the innermost alone, under LOCATION_NOT_KEPT.
 */
void stack_tally_count(struct stack_tally *tally, uint32_t thread, int64_t time_ns,
		       const uint32_t *locations, size_t count);

/* When the timeline is nearly full, drops its older half, except in the slowest calls. */
void stack_timeline_trim(struct stack_data *data, const struct recording *recording);
