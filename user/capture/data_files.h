/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/manifest_build.h"

/* Writes every file of a capture but its manifest. Returns 0 or a negative errno. */
int data_files_write(struct capture_output *output, const struct recording *recording,
		     struct written_files *files);
