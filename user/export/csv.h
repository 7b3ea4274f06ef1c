/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* A failed write sets the stream's error indicator, and not `err`. */

/* Streams every retained row, by label and then by sequence. Stops at the first failed write. */
int csv_export(FILE *to, const struct capture *capture, struct error *err);

/* One line for each retained or open stay. Fails if the capture has no states. */
int csv_export_states(FILE *to, const struct capture *capture, struct error *err);

/* RFC 4180, and a leading apostrophe wherever a spreadsheet would see a formula. Free it. */
char *csv_text_cell(const char *text);
