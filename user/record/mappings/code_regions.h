/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/mappings/code_files.h"

enum place_kind {
	PLACE_UNKNOWN, /* not code, as far as we know */
	PLACE_FILE,
	PLACE_VDSO,
	PLACE_GENERATED, /* anonymous memory or a memfd, as a JIT uses */
	PLACE_UPROBES,	 /* the kernel's return trampoline and out-of-line slots */
};

struct code_place {
	enum place_kind kind;
	const struct code_file *file; /* for PLACE_FILE and PLACE_VDSO, else NULL */
	/* As objdump shows it; the offset in a file with no object; else the run-time address. */
	uint64_t address;
	/* The mapping. */
	uint64_t start;
	uint64_t end;
	uint64_t offset;
};

/* The kernel does not announce an unmapping, so a region lasts until a newer one covers it. */
struct code_region {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	int64_t since_ns;
	enum place_kind kind;
	const struct code_file *file;
};

/* The executable mappings of one address space, oldest first. */
typedef VEC(struct code_region) code_region_list;

/* `pid` and `relative` are as for code_files_get(). What has no room is left out. */
void code_regions_add(code_region_list *regions, code_file_list *files, struct mapping mapping,
		      int64_t since_ns, pid_t pid, pid_t relative);

struct code_place code_regions_find(const code_region_list *regions, int64_t time_ns,
				    uint64_t address);

/* When the newest at that time was mapped, or 0. */
int64_t code_regions_mapped_ns(const code_region_list *regions, int64_t time_ns);

/* Whether one is of this file, or of a copy with its build-id. */
bool code_regions_have(const code_region_list *regions, const struct object *object);
