/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Moments as RFC 3339, and as nanoseconds since 1970. */

/* In UTC, to the microsecond. A new reference, or NULL when memory runs out. */
json_t *wall_clock_json(int64_t realtime_ns);

/* Takes any offset from UTC. 0 for NULL, and for what is no such moment. */
int64_t wall_clock_parse(const char *text);
