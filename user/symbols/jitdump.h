/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/jit_table.h"

/* A parser of jitdump records, fed in pieces. It starts as zeroes, but for `clock_lead_ns`. */
struct jitdump {
	int64_t clock_lead_ns; /* the writer's CLOCK_MONOTONIC less ours */
	int64_t latest_ns;     /* of the records so far */
	const char *damage;    /* why parsing has ended, or NULL */
	bool has_header;
	bool has_own_clock; /* so its times mean nothing to us */
	bool is_closed;
};

/*
 * Adds the records whose names are in `data`, and returns where the next piece must start. That is
 * past `bytes` when code follows the last name. Records with no usable time get `since_ns`.
 */
uint64_t jitdump_parse(struct jitdump *dump, const void *data, size_t bytes, int64_t since_ns,
		       struct jit_table *table);
