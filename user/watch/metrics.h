/* SPDX-License-Identifier: MIT */
#pragma once

#include "watch/exposition.h"

/* The file of --metrics-file. */
struct metrics {
	const char *path;
	char *folder_path;
	char *draft_name;
	char *labels;
	int folder;
	struct totals totals;
};

int metrics_init(struct metrics *metrics, const char *path, const char *program, struct error *err);
void metrics_free(struct metrics *metrics);

int metrics_add_capture(struct metrics *metrics, const char *capture_path, struct error *err);

/* Replaces the file at once, or leaves it as it was. -EBUSY if it is another watcher's. */
int metrics_write(struct metrics *metrics, const struct watcher_figures *figures,
		  struct error *err);
