/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "capture/recording_state.h"
#include "capture/writer.h"

struct written_file {
	char name[32]; /* empty if there was nothing to write */
	struct checksum checksum;
	uint64_t bytes;
};

struct written_files {
	struct written_file strings;
	struct written_file slowest;
	struct written_file *sections;
	struct written_file rings[]; /* one for each function, and room for `sections` */
};

/* Each returns a new reference, or NULL when memory runs out. */

/* Every key but `timing`. The keys of `sampleColumns` are the labels, in the functions' order. */
json_t *manifest_build_head(const struct recording *recording, const struct capture_facts *facts,
			    const struct written_files *files);

/* One entry of `timing`. Its slowest calls are at `slowest_offset` in their file. */
json_t *manifest_build_function(const struct recorded_function *function,
				const struct written_file *file, uint64_t slowest_offset);
