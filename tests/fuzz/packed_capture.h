/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/vec.h"

/* A capture's files in one, as `cd CAPTURE && tail -v -n +1 *` prints them. */

struct packed_file {
	char name[32];
	const uint8_t *bytes; /* borrowed */
	size_t size;
};

typedef VEC(struct packed_file) packed_file_list;

packed_file_list packed_capture_files(const uint8_t *data, size_t size);

/* NULL unless the file is the manifest, and is JSON. */
json_t *packed_manifest(const struct packed_file *file);

/* Makes the scratch folder that capture, with the manifest's sizes and checksums put right. */
void packed_capture_unpack(const uint8_t *data, size_t size);
