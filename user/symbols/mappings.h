/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

/* What /proc puts after the path of a file that has been unlinked. */
#define DELETED_MARK " (deleted)"

/* An executable mapping of a file. A file may have several, and need not be ELF (a JIT's memfd). */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	/* As the kernel lists them, which on overlayfs and btrfs is not what stat() says. */
	dev_t device;
	uint64_t inode;
	char *path; /* without " (deleted)" */
	bool deleted;
	bool is_program;
	bool is_interpreter;
};

struct mappings {
	pid_t pid;
	pid_t tid;		   /* a thread that was alive, through which /proc was read */
	VEC(struct mapping) files; /* by address */
	bool has_anonymous_code;   /* as a JIT makes; the kernel's own pages do not count */
};

/* Fails with -ESRCH if the process is gone, a zombie or a kernel thread. Free it either way. */
int mappings_read(pid_t pid, struct mappings *mappings, struct error *err);
void mappings_free(struct mappings *mappings);

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

/*
 * Opens the very file that is mapped, for reading, and returns the descriptor. Fails with -ESRCH if
 * the process is gone, -ENOEXEC if it is not a regular file, -EACCES if a capability is missing and
 * -ENOENT if it has been unmapped.
 */
int mapping_open(const struct mappings *mappings, const struct mapping *mapping, struct error *err);
