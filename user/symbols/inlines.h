/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/dwarf_job.h"

/* How often each function was inlined. The first question reads the DWARF; the outcome is kept. */
struct inlines;

/* Borrows the files. NULL when memory runs out. */
struct inlines *inlines_create(struct dwarf_source source);
void inlines_free(struct inlines *inlines);

int inlines_count(struct inlines *inlines, const char *name, size_t *count, struct error *err);
