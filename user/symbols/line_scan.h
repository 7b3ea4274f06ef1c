/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/dwarf_job.h"

#define MAX_INLINE_DEPTH 64

struct line_query {
	uint64_t address;
	size_t index; /* the caller's */
};

struct line_queries {
	const struct line_query *items; /* by address */
	size_t count;
};

/*
 * The function's name and the file's follow, each ended by a NUL. The places of one query are
 * adjacent, innermost first.
 */
struct line_record {
	uint64_t index;
	uint32_t line;
	uint32_t function_line;
	uint32_t places_left; /* after this one */
};

/* A dwarf_job, whose context is a struct line_queries. */
int line_scan(Dwarf *dwarf, const void *queries, int output);
