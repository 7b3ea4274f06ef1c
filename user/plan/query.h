/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/expression.h"
#include "plan/request.h"

/* A probe request with its expressions parsed. */

struct named_expression {
	char *name;
	struct expression expression;
};

struct query {
	const struct probe_request *request;
	size_t index; /* of the request */
	struct named_expression columns[MAX_COLUMNS];
	size_t column_count;
	struct expression key[MAX_KEY_PARTS];
	size_t key_parts;
	struct expression where; /* if the request has one */
	VEC(const char *) names; /* the parameters and fields that it mentions */
	bool needs_types;
	bool reads_result; /* which has a type if DWARF gives one */
};

/* Fails with -EINVAL for what no function could satisfy. Free the query either way. */
int query_parse(const struct probe_request *request, size_t index, struct query *query,
		struct error *err);
void query_free(struct query *query);

/* Checks that the two ends of each span go together. */
int queries_check_spans(const struct query *queries, size_t count, struct error *err);

static inline bool query_is_span(const struct query *query)
{
	return query->request->kind == REQUEST_SPAN_BEGIN ||
	       query->request->kind == REQUEST_SPAN_END;
}

/* Its values go into marks, not into the function's rows. */
static inline bool query_makes_marks(const struct query *query)
{
	return query_is_span(query) || request_is_state(query->request);
}

/* Whether the two read the same thing at the same time, however they are spaced. */
bool same_expression(const struct expression *a, const struct expression *b);
