/* SPDX-License-Identifier: MIT */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "base/error.h"

/* A list such as `2` or `0-3,8`. It fails unless a process may run on each of them. */
int cpus_parse(const char *list, cpu_set_t *cpus, struct error *err);

/* The first CPU that the kernel keeps other tasks off and that we may use, or -1. */
int cpus_first_isolated(void);
