/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "watch/messages.h"

/* The file of --binary, which each window finds anew by its name. */

#define FORMER_COPIES 8

struct binary_copy {
	char *path; /* without links */
	dev_t device;
	ino_t inode;
};

struct binary {
	const char *path;
	int fd; /* during a window; else -1 */
	bool has_lease;
	struct stat when_held;
	struct binary_copy present;
	struct binary_copy former[FORMER_COPIES];
	unsigned int upgrades;
	uint64_t processes_on_old_file;
};

/* Before a window: notices an upgrade, and asks for SIGIO if anyone opens the file to write it. */
int binary_hold(struct binary *binary, struct messages *messages, struct error *err);

/*
 * Probes would land in the wrong places of a file that is overwritten. With a lease the writer
 * waits for binary_release(); without one, this must be asked often.
 */
bool binary_is_being_written(const struct binary *binary);

void binary_release(struct binary *binary);
void binary_free(struct binary *binary);
