/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_IGNORED 32

enum branch_choice {
	BRANCHES_OFF,
	BRANCHES_AUTO,
	BRANCHES_BTS,
	BRANCHES_PROBES,
};

struct ignored_names {
	const char *items[MAX_IGNORED];
	size_t count;
};

struct branch_options {
	enum branch_choice source;
	uint64_t depth;	    /* levels of direct callees that `probes` takes in */
	uint64_t aux_bytes; /* for each thread under `bts`; 0 for the default */
	struct ignored_names ignored_files;
	struct ignored_names ignored_captures;
	bool prints_new_edges;
};
