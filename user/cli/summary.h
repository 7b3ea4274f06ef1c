/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "record/record.h"

/* Traces, writes the capture and prints its table to `summary`. Returns an exit status. */
int capture_and_summarise(const struct record_options *options, FILE *summary,
			  struct session **session);
