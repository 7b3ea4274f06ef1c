/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/code.h"
#include "record/session/branch_options.h"

/* The files that edges lie in. Each is held open, so that it can be read after its process ends. */

#define GENERATED_FILE 0 /* stands for all code that is in no file */
#define NO_EDGE_FILE UINT32_MAX
#define MAX_EDGE_FILES 4096

struct edge_file {
	char *path;
	char *build_id;	       /* or NULL */
	struct object *object; /* NULL if it cannot be read, or has not been met */
	bool is_met;	       /* else it is only known from an ignored capture */
	bool is_ignored;

	/* For edge_files.c alone. */
	int root;
	bool tried_tables;
	struct symbols *symbols;
	struct imports *imports;
	struct eh_frame *frames;
	struct code code;
};

struct edge_files {
	VEC(struct edge_file *) all;
	const struct ignored_names *ignored;
	bool was_matched[MAX_IGNORED];
};

/* `ignored` is borrowed. Returns 0 or -ENOMEM; free `files` either way. */
int edge_files_init(struct edge_files *files, const struct ignored_names *ignored);
void edge_files_free(struct edge_files *files);

/*
 * The number of the file behind `fd`, which is borrowed and may be -1, or NO_EDGE_FILE. Debug files
 * are sought in the root of `pid`, or in ours if that is 0.
 */
uint32_t edge_files_meet(struct edge_files *files, const char *path, int fd, pid_t pid);

/* The number that a file will have if it is met. */
uint32_t edge_files_expect(struct edge_files *files, const char *path, const char *build_id);

/* Loads its tables on first use. NULL if it has none. */
const struct code *edge_file_code(struct edge_file *file);

/* The function or PLT stub around an address, demangled, for the caller to free; or NULL. */
char *edge_file_symbol(struct edge_file *file, uint64_t address, uint64_t *offset);
