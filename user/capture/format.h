/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/facts.h"
#include "capture/row.h"

/* What the writer and the reader agree on. docs/capture-format.md is the reference. */

#define CAPTURE_FORMAT_VERSION 1
#define MANIFEST_NAME "manifest.json"
/* Holds the claim on a folder, and becomes the manifest by rename. */
#define UNFINISHED_NAME "unfinished"
/* How the name of a window of `uprof watch` ends, as a glob. */
#define WINDOW_STAMP_GLOB "-[0-9]*[0-9]T[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]Z"
/* The base columns that the Python observer has too. */
#define OBSERVER_COLUMNS 8
/* JSON tools round larger numbers, so those are written as strings. */
#define LARGEST_JSON_INTEGER (1ULL << 53)

#define SECTIONS_KEY "sections"
#define BUDGET_SECTION "budget"
#define EDGES_SECTION "edges"
#define SNAPSHOT_SECTION "snapshot"
#define SNAPSHOT_TOTALS_SECTION "snapshots"
#define STACKS_SECTION "stacks"
#define STATES_SECTION "states"
#define WATCH_SECTION "watch"

#define LONGEST_STRING 4096U
/* In the word before a string's bytes, beside their number. */
#define STRING_IS_CUT (1U << 31)

#define NATIVE_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "little" : "big")

extern const char *const base_column_names[ROW_COLUMNS];
extern const char *const row_flag_names[ROW_FLAG_COUNT];
extern const char *const function_kind_names[KIND_SPAN + 1];
extern const char *const sample_kind_names[SAMPLE_KIND_STRING + 1];

#define DAMAGE_REMEDY "copy the whole capture again from its source, or record a new one"
