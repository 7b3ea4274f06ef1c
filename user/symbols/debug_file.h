/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/string_list.h"
#include "symbols/object.h"

/* Either may be NULL. */
struct debug_files {
	struct object *separate;
	struct object *supplement; /* DWARF that dwz moved to a file shared by several programs */
};

/*
 * Looks in `root`, then in our own root, then on debuginfod if DEBUGINFOD_URLS is set. Each file
 * that is there but cannot be used adds a warning. Returns 0 or -ENOMEM.
 */
int debug_files_find(const struct object *object, int root, struct debug_files *files,
		     string_list *warnings);
void debug_files_close(struct debug_files *files);
