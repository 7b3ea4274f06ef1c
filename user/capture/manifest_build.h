/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "capture/recording_state.h"
#include "capture/writer.h"

struct ring_file {
	char name[32]; /* empty if the function has no rows */
	struct checksum checksum;
};

/* Each returns a new reference, or NULL when memory runs out. */

/* Every key but `timing`. The keys of `sampleColumns` are the labels, in the functions' order. */
json_t *manifest_build_head(const struct recording *recording, const struct capture_facts *facts);

/* One entry of `timing`. */
json_t *manifest_build_function(const struct recorded_function *function,
				const struct ring_file *file);
