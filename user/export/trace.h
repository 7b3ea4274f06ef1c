/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* Streams every retained row and open call as Chrome trace events, the latest end first. */
int trace_export(FILE *to, const struct capture *capture, struct error *err);
