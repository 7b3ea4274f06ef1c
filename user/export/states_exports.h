/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* One line for each retained or open stay. */
int csv_export_states(FILE *to, const struct capture *capture, struct error *err);

/* Appends trace events: a track for each key. `events` counts those written. */
int trace_put_states(FILE *to, const struct capture *capture, int64_t *events, struct error *err);

/* Says on stderr what an export of stays leaves out. */
void states_say_what_is_missing(const struct capture *capture);
