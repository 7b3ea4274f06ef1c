/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/row_stream.h"

/* Pieces of JSON, for outputs too large to build in memory first. */

/* `text` is UTF-8, or NULL for null. Control codes are escaped, so a terminal can take it. */
void json_put_text(FILE *to, const char *text);

/* Each writes `before` as it is, then the value. */
void json_put_number(FILE *to, const char *before, int64_t value);
void json_put_number_if(FILE *to, const char *before, bool known, int64_t value);
void json_put_bool(FILE *to, const char *before, bool value);

/* null if it was not read, and a string of digits beyond 2^53. */
void json_put_sample(FILE *to, const struct capture *capture,
		     const struct captured_function *function, const struct stored_row *row,
		     size_t column);

/* The same rule for any signed 64-bit value. */
void json_put_exact(FILE *to, const char *before, int64_t value);
