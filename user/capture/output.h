/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A folder claimed for a capture, before tracing starts. */
struct capture_output;

/* uprof-PROGRAM and uprof-PROGRAM-TIMESTAMP, for the caller to free; NULL if memory runs out. */
char *capture_name_stem(const char *program);
char *capture_default_name(const char *program);

/* Who is given a capture: under sudo the invoking user, and otherwise -1 for no change. */
void capture_find_owner(uid_t *owner, gid_t *group);

/*
 * Claims `path`, or uprof-PROGRAM-TIMESTAMP if it is NULL, and proves that it can be written. Only
 * its owner can read it: under sudo, the invoking user.
 */
int capture_output_claim(const char *path, const char *program, struct capture_output **output,
			 struct error *err);

const char *capture_output_path(const struct capture_output *output);

/* Also removes the folder, if the claim made it and no capture was published there. */
void capture_output_free(struct capture_output *output);

/* The rest is for the writer. Functions that return int give a negative errno. */

/* Claims a new folder inside another capture's, even if that has been moved. */
int output_claim_within(const struct capture_output *outer, const char *name,
			struct capture_output **output, struct error *err);

/* The folder's descriptor, which stays the output's. */
int output_folder(const struct capture_output *output);

/* Creates a private file that must not exist yet, and returns its descriptor. */
int output_create_file(struct capture_output *output, const char *name);

/* Returns a descriptor, for the caller to close, of the empty file that becomes the manifest. */
int output_begin_manifest(struct capture_output *output);

int output_publish(struct capture_output *output);

/* Removes every file that output_create_file() made, and what there is of the manifest. */
void output_discard(struct capture_output *output);

/* Words `status` as a failure to write the capture, with its remedy, and returns it. */
int output_fail(const struct capture_output *output, int status, struct error *err);
