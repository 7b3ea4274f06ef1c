/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Calls that the kernel side has counted as lost so far. */
uint64_t books_calls_lost(const struct session *session);

/* Once all rows and open calls are in: describes each function and accounts for the rest. */
int books_close(struct session *session, struct error *err);
