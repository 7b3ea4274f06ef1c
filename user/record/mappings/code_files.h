/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>

#include "symbols/mappings.h"
#include "symbols/object.h"

/* A file that some process has mapped as code. It lasts as long as the session. */
struct code_file {
	uint32_t number; /* from 0, without gaps */
	char *path;	 /* as the process sees it; "[vdso]" for that */
	/* With the build-id. NULL if the file could not be opened, or is no x86-64 ELF file. */
	struct object *object;

	/* For code_files.c alone. */
	dev_t device;
	uint64_t inode;
	struct timespec modified;
	bool is_foreign;
	bool is_superseded;
};

typedef VEC(struct code_file *) code_file_list;

/*
 * Finds or opens the file behind a mapping of process `pid`. If that has ended, the file is sought
 * in the root of `relative`, and then in ours. NULL without memory, or past a limit.
 */
struct code_file *code_files_get(code_file_list *files, const struct mapping *mapping, pid_t pid,
				 pid_t relative);

/* Every 64-bit process has the same one as we do. */
struct code_file *code_files_get_vdso(code_file_list *files, size_t bytes);

void code_files_free(code_file_list *files);
