/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

typedef VEC(uint8_t) byte_list;

/* Runs in a child. Writes its answer to `output` and returns 0, or returns a negative errno. */
typedef int confined_job(const void *context, int output);

/*
 * Runs a parser that we cannot bound from inside in a child process that can open no file, within
 * the DWARF limits of bounds.h, and collects what it writes. Returns the job's result, -ETIMEDOUT,
 * or -EBADMSG if it crashed.
 */
int confined_run(confined_job *job, const void *context, byte_list *answer);
