/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/checksum.h"
#include "capture/fields.h"
#include "capture/format.h"
#include "capture/reader.h"

/* Reading the files that a manifest lists. Each `path` is within the capture's folder. */

#define fail_damaged_file(capture, path, err, format, ...)                                    \
	fail(err, -EBADMSG, "%s/%s " format "; " DAMAGE_REMEDY, (capture)->folder_path, path, \
	     ##__VA_ARGS__)

/* These two leave faults in their `fields`. `path` and `sha256` may be NULL. */
void listed_file_parse(const struct fields *root, const char *key, struct listed_file *file);
void listed_file_check_keys(const struct fields *entry, const char *path, const char *sha256);

typedef VEC(const char *) file_names;

/*
 * Adds the files that `manifest` lists directly in its folder, and lends the names. Its own comes
 * last, so that a removal that is cut short can be taken up again. -EBADMSG if it is NULL.
 */
int listed_file_names(json_t *manifest, file_names *names);

/* Returns a descriptor of a plain file that has `bytes` bytes, or a negative errno. */
int listed_file_open(const struct capture *capture, const char *path, uint64_t bytes,
		     struct error *err);

int listed_file_read(const struct capture *capture, const char *path, int fd, void *to,
		     size_t bytes, uint64_t offset, struct error *err);

/* Fills `file->content`, and checks it against the SHA-256. */
int listed_file_load(const struct capture *capture, struct listed_file *file, struct error *err);

/* Fails unless the bytes that `hash` has taken in are those that `sha256` stands for. */
int listed_file_check_hash(const struct capture *capture, const char *path, const char *sha256,
			   struct sha256_ctx *hash, struct error *err);

/* Puts 64-bit words that were read from a file into this machine's byte order. */
void listed_file_order_words(const struct capture *capture, void *words, size_t bytes);
