/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "symbols/mappings.h"

/* Parses a line of /proc/PID/maps in place: mapping->path points into it, still escaped. */
bool maps_line_parse(char *line, struct mapping *mapping, bool *executable);
