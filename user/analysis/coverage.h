/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* What a view's figures are taken from. */
enum basis {
	BASIS_STATISTICS, /* kept of every call seen */
	BASIS_ROWS,	  /* the retained rows */
	BASIS_SLOWEST, /* the retained rows and the slowest of the rest, enough to rank exactly */
};

/* What became of the calls of a capture's functions. */
struct coverage {
	uint64_t seen;
	uint64_t retained;
	uint64_t covered; /* those of `seen` that a view on this basis speaks for */
	uint64_t filtered;
	uint64_t lost;
	uint64_t open;
	size_t functions_paused; /* by a budget; their calls in the pauses are in no count */
};

struct coverage coverage_of(const struct capture *capture, enum basis basis);
