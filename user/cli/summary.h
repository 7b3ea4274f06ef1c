/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Prints the latency table of the capture at `path`, as `attach` and `run` do when they stop. */
int summary_print(const char *path, FILE *to, struct error *err);
