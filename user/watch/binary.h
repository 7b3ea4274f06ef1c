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
	struct binary_copy present;
	struct binary_copy former[FORMER_COPIES];
	unsigned int upgrades;
	uint64_t processes_on_old_file;
};

/* Before a window: notices an upgrade. */
int binary_find(struct binary *binary, struct messages *messages, struct error *err);

void binary_free(struct binary *binary);
