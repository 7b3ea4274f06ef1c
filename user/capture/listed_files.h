/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/format.h"
#include "capture/reader.h"

/* Reading the files that a manifest lists. Each `path` is within the capture's folder. */

#define fail_damaged_file(capture, path, err, format, ...)                                    \
	fail(err, -EBADMSG, "%s/%s " format "; " DAMAGE_REMEDY, (capture)->folder_path, path, \
	     ##__VA_ARGS__)

/* Returns a descriptor of a plain file that has `bytes` bytes, or a negative errno. */
int listed_file_open(const struct capture *capture, const char *path, uint64_t bytes,
		     struct error *err);

int listed_file_read(const struct capture *capture, const char *path, int fd, void *to,
		     size_t bytes, uint64_t offset, struct error *err);

/* Fills `file->content`, and checks it against the SHA-256. */
int listed_file_load(const struct capture *capture, struct listed_file *file, struct error *err);

/* Reads and checks the strings and the slowest calls. */
int listed_files_load(struct capture *capture, struct error *err);
