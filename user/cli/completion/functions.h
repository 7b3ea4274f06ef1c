/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "cli/completion/offers.h"

/* The names that a `[FILE:]PATTERN` may have in the process, or else in `file`, which may be NULL.
 */
void offer_functions(struct offers *offers, pid_t pid, const char *file);
