/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* A failed write sets the stream's error indicator, and not `err`. */

/* Streams every retained row and open call as Chrome trace events, the latest end first. */
int trace_export(FILE *to, const struct capture *capture, struct error *err);

/* The difference, exactly, so that rounding cannot push a call outside its parent. */
void trace_put_microseconds(FILE *to, const char *before, int64_t later_ns, int64_t earlier_ns);

/* Appends a track for each key of the states. `events` counts those written. */
int trace_put_states(FILE *to, const struct capture *capture, int64_t *events, struct error *err);
