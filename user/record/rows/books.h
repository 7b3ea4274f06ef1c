/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Calls that the kernel side has counted as lost so far. */
uint64_t books_calls_lost(const struct session *session);

/* The function's calls that are rows, were filtered or are open. Any other entry is a loss. */
uint64_t books_calls_accounted(const struct session *session, size_t function,
			       const struct call_counts *counts);

/* Once all rows and open calls are in: describes each function and accounts for the rest. */
int books_close(struct session *session, struct error *err);
