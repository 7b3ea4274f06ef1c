/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The only user of libdw. It trusts its input too far to run anywhere but in confined_run(). */

struct dwarf_files {
	int fd;
	int supplement_fd; /* or -1 */
};

/* One key may come in several records. */
struct inline_record {
	uint64_t key;
	uint64_t count;
};

/* Functions that DWARF gives no linkage name have keys of their own. */
uint64_t inline_key(const char *name, bool has_linkage_name);

/* A confined_job on a `struct dwarf_files`. Fails with -ENODATA if units are in .dwo files. */
int inline_scan(const void *files, int output);
