/* SPDX-License-Identifier: MIT */
#pragma once

#include "arch/convention.h"
#include "symbols/signatures.h"
#include "symbols/symbols.h"

/* How one function takes its arguments and gives its result. */

/* A tracepoint's array of no fixed length has an offset in its place. */
enum field_indirection {
	FIELD_IN_PLACE,
	FIELD_FROM_RECORD,
	FIELD_FROM_ITS_END,
};

struct argument {
	const char *name;
	const struct type *type;
	struct location location;
	const char *refusal; /* NULL, or why it cannot be read */
	/* These two are for a tracepoint's fields. */
	enum field_indirection indirection;
	bool holds_text;
};

struct callee {
	const char *label;
	enum convention convention;
	bool convention_unknown;
	bool is_tracepoint; /* its arguments are the fields of a record */

	/* NULL, or why there are no names and types; then the rest is empty. */
	const char *no_signature;
	const struct signatures *signatures;
	VEC(struct argument) arguments;
	struct argument result;
};

/* Borrows `label`. `symbol` may be NULL. */
struct callee callee_of(const char *label, const struct symbol *symbol);

/* Adds the names, types and places of its arguments, borrowing `signatures`. 0 or -ENOMEM. */
int callee_describe(struct callee *callee, const struct symbol *symbol,
		    const struct signatures *signatures, const struct signature *signature);
void callee_free(struct callee *callee);

/* Of the word that `argN` stands for. */
struct location callee_raw_argument(const struct callee *callee, size_t number);
