/* SPDX-License-Identifier: MIT */
#pragma once

/* The writer's side of a claimed folder. Functions that return int give a negative errno. */

#include <stddef.h>

#include "capture/writer.h"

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
