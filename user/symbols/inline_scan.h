/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/dwarf_job.h"

/* One key may come in several records. */
struct inline_record {
	uint64_t key;
	uint64_t count;
};

/* Functions that DWARF gives no linkage name have keys of their own. */
uint64_t inline_key(const char *name, bool has_linkage_name);

/* A dwarf_job. Fails with -ENODATA if units are in .dwo files. */
int inline_scan(Dwarf *dwarf, const void *unused, int output);
