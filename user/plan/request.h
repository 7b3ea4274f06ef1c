/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"
#include "bpf/bytecode.h"

/* What the user asked of each probe, and what that comes to for each function. */

enum request_kind {
	REQUEST_FUNCTION,
	REQUEST_STEP,
	REQUEST_CYCLE,
	REQUEST_SPAN_BEGIN,
	REQUEST_SPAN_END,
	REQUEST_STATE,
	REQUEST_TRACEPOINT_STATE, /* never given to a plan */
};

#define TRACEPOINT_PREFIX "tracepoint:"

/* One probe option, with the options that apply to it. The strings are borrowed. */
struct probe_request {
	enum request_kind kind;
	const char *pattern;
	const char *span; /* its name, for the two span kinds; each span has one of each */
	const char *arguments[MAX_COLUMNS]; /* each `NAME=EXPR` */
	size_t argument_count;
	const char *where; /* or NULL */
	const char *key;   /* `EXPR[,EXPR]`; without one, a span is paired by thread */
	const char *value; /* of a state */
};

static inline bool request_is_state(const struct probe_request *request)
{
	return request->kind == REQUEST_STATE || request->kind == REQUEST_TRACEPOINT_STATE;
}

enum column_type {
	COLUMN_SIGNED,
	COLUMN_UNSIGNED,
	COLUMN_STRING,
};

struct column {
	char *name;
	enum column_type type;
};

/*
 * A hit of one end of a span, or of a state, whose one column is its value. Its OP_MARK has the
 * request's index as `value`, and its slots hold the key's parts, then the columns. It is made at
 * the entry, or at the return if any of its expressions needs that.
 */
struct mark {
	size_t request;
	bool is_at_return;
	uint8_t guard; /* 1 + the slot in which its condition waits from the entry, or 0 */
	size_t key_parts;
	enum column_type key_types[MAX_KEY_PARTS];
	VEC(struct column) columns;
};

/*
 * All the requests that match one function, compiled for it. All zeroes if they ask only for rows.
 */
struct sampling {
	VEC(struct operation) at_entry;
	VEC(struct operation) at_return;
	VEC(struct column) columns;
	VEC(struct mark) marks;
	char *where; /* the text of the filter on its rows, or NULL */
	bool is_step;
	bool is_cycle;
};
