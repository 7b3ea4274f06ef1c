/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define RETURN_POLICIES "auto|proven|uretprobe|sites"

bool word_is_number(const char *word);

/* Ready-made `apply` functions, named for the type of the field. */
int option_bool(void *field, const char *value, struct error *err);
int option_string(void *field, const char *value, struct error *err);
int option_string_list(void *field, const char *value, struct error *err); /* VEC(const char *) */
int option_pid(void *field, const char *value, struct error *err);
int option_duration_ns(void *field, const char *value, struct error *err); /* int64_t, above 0 */
