/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/object.h"

/* How often each function was inlined. The first question reads the DWARF; the outcome is kept. */
struct inlines;

/* Borrows both; `supplement` may be NULL. NULL when memory runs out. */
struct inlines *inlines_create(const struct object *holder, const struct object *supplement);
void inlines_free(struct inlines *inlines);

int inlines_count(struct inlines *inlines, const char *name, size_t *count, struct error *err);
