/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A number, or null if it is not finite. NULL when memory runs out. */
json_t *json_figure(double value);

/*
 * Prints JSON that can do nothing on a terminal or inside an HTML script element: ASCII, without
 * control codes or `<`. Takes `value`, which may be NULL. Returns 0 or -ENOMEM.
 */
int json_print_inert(FILE *to, json_t *value, size_t layout_flags);
