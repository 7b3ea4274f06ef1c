/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recording.h"
#include "record/session/session.h"

/* Whether any request needs more of the kernel side than plain rows. */
bool programs_are_needed(const struct record_options *options);

/* Gives the kernel side a new function's operations, and the recording its columns. */
int programs_install(struct session *session, size_t function, struct error *err);

/* Appends to the shape, which borrows the name. */
void programs_add_column(struct function_shape *shape, const struct column *column);
