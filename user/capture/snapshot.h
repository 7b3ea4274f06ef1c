/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/format.h"
#include "capture/reader.h"
#include "capture/writer.h"

/* A snapshot is a whole capture, in the folder snapshot-NUMBER of the one that it is part of. */

#define SNAPSHOT_PREFIX "snapshot-"

int snapshot_claim(const struct capture_output *whole, uint64_t number,
		   struct capture_output **output, struct error *err);

/* Whole or partly written. Files that uprof would not have put there stay, with their folder. */
void snapshot_remove(const struct capture_output *whole, uint64_t number);

/* Why it was taken; NULL if the capture is no snapshot. */
const char *snapshot_reason(const struct capture *capture);
