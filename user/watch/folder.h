/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

/* The folder of captures. A window's is named STEM-STAMP. */

#define STAMP_SHAPE "00000000T000000.000Z"

struct stored_window {
	char *name;
	ino_t inode;
	uint64_t watcher;
	uint64_t captures; /* its own, and its snapshots */
	uint64_t bytes;
	bool is_finished;
	uint64_t first_look; /* which look found it; unlike its stamp, this never runs backwards */
};

typedef VEC(struct stored_window) window_list;

struct folder {
	char *path;
	char *stem; /* uprof-PROGRAM */
	int fd;
	bool was_made;
	bool must_be_searchable; /* by another user, whatever the umask */
	uint64_t watcher;	 /* this one's token */
	char *latest;		 /* the path of the latest window's capture, or NULL */

	/* For pruning. */
	window_list known; /* by name */
	uint64_t looks;
	uint64_t kept;
	uint64_t kept_bytes;
	uint64_t pruned;
};

/* `path` is NULL for the default. Nothing is made yet. */
int folder_init(struct folder *folder, const char *path, const char *program, struct error *err);
void folder_free(struct folder *folder);

/* Makes `latest`, empty, for a window's capture; and the folder of captures if it is gone. */
int folder_add_window(struct folder *folder, struct error *err);

/* Removes the folder of captures if it was made here and is empty. */
void folder_withdraw(struct folder *folder);
