/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* The syntax of EXPR, which docs/expressions.md describes. It holds for every function. */

#define MAX_LITERAL_BYTES 64
#define NO_NODE SIZE_MAX

enum node_kind {
	NODE_INTEGER,  /* `value` */
	NODE_LITERAL,  /* `text`, of `value` bytes */
	NODE_ARGUMENT, /* number `value` */
	NODE_RESULT,
	NODE_NAME,   /* `text` */
	NODE_FIELD,  /* `text` of `left` */
	NODE_CAST,   /* `left` to `value` bits */
	NODE_STRING, /* `right` is the length, or NO_NODE */
	NODE_INDEX,
	NODE_DEREFERENCE,
	NODE_NEGATE,
	NODE_NOT,
	NODE_ADD,
	NODE_SUBTRACT,
	NODE_MULTIPLY,
	NODE_BIT_AND,
	NODE_EQUAL,
	NODE_UNEQUAL,
	NODE_LESS,
	NODE_AT_MOST,
	NODE_GREATER,
	NODE_AT_LEAST,
	NODE_AND,
	NODE_OR,
};

struct term {
	enum node_kind kind;
	size_t at; /* where in the source a caret should point */
	size_t left;
	size_t right;
	int64_t value;
	bool is_unsigned; /* of an integer or a cast */
	char *text;
};

struct expression {
	const char *source; /* the whole value of its option; borrowed */
	size_t start;
	size_t end;
	VEC(struct term) nodes; /* operands come before their operator */
	size_t root;
	bool at_return;
};

/*
 * Parses from `start` up to the end of `source` or a comma. Fails with -EINVAL, pointing at the
 * fault. Free the expression either way.
 */
int expression_parse(const char *source, size_t start, struct expression *expression,
		     struct error *err);
void expression_free(struct expression *expression);

static inline const struct term *expression_node(const struct expression *expression, size_t index)
{
	return &expression->nodes.items[index];
}

static inline const struct term *expression_root(const struct expression *expression)
{
	return expression_node(expression, expression->root);
}

/* Evaluates to -EINVAL. */
#define fail_at(err, source, offset, ...)            \
	({                                           \
		error_set(err, __VA_ARGS__);         \
		error_point_at(err, source, offset); \
		-EINVAL;                             \
	})
