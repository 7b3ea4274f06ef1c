/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "capture/json_values.h"

/* JSON that is built in memory. Values are new references, or NULL when memory runs out. */

/* Null unless finite. */
json_t *json_plain_figure(double value);
json_t *json_figure_if(bool known, double value);

/* As json_exact(). */
json_t *json_exact_signed(int64_t number);

/* These return 0 or -ENOMEM; a failed write is left in the stream's error indicator. */

/* Prints `before` and then `value`, which it takes, with no control code. */
int json_print_value(FILE *to, const char *before, json_t *value);
/* The same for an item of an array that is a member of the outermost object. */
int json_print_item(FILE *to, size_t index, json_t *value);
/* The same over several lines, and with no `<`, for an HTML script element. */
int json_print_indented(FILE *to, json_t *value);
int json_print_in_script(FILE *to, json_t *value);
