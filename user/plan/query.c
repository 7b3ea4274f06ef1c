// SPDX-License-Identifier: MIT
#include "plan/query.h"

#include <string.h>

#include "base/cleanup.h"
#include "plan/lexer.h"

#define LONGEST_COLUMN_NAME 64

/* The columns that every CSV export has. */
static const char *const reserved_names[] = {
	"function",	    "sequence",	      "nativeTid", "iteration", "startMonoNs", "endMonoNs",
	"startThreadCpuNs", "endThreadCpuNs", "raised",	   "pid",	"depth",       "runqueueNs",
	"blockedNs",	    "returnValue",    "flags",	   "wallNs",	"cpuNs",
};

static bool same_node(const struct term *a, const struct term *b)
{
	if (a->kind != b->kind || a->left != b->left || a->right != b->right ||
	    a->value != b->value || a->is_unsigned != b->is_unsigned)
		return false;
	if (a->kind == NODE_LITERAL)
		return !memcmp(a->text, b->text, a->value);
	return !a->text || !strcmp(a->text, b->text);
}

bool same_expression(const struct expression *a, const struct expression *b)
{
	if (a->at_return != b->at_return || a->nodes.count != b->nodes.count)
		return false;
	for (size_t i = 0; i < a->nodes.count; i++)
		if (!same_node(expression_node(a, i), expression_node(b, i)))
			return false;
	return true;
}

static int parse_part(struct query *query, const char *source, size_t start,
		      struct expression *expression, struct error *err)
{
	int status = expression_parse(source, start, expression, err);

	if (status)
		return status;
	vec_for_each(node, &expression->nodes) {
		query->reads_result |= node->kind == NODE_RESULT;
		if (node->kind != NODE_NAME && node->kind != NODE_FIELD)
			continue;
		query->needs_types = true;
		if (vec_push(&query->names, node->text))
			return fail_no_memory(err);
	}
	return 0;
}

static int parse_whole(struct query *query, const char *source, size_t start,
		       struct expression *expression, struct error *err)
{
	int status = parse_part(query, source, start, expression, err);

	if (!status && source[expression->end])
		return fail_at(err, source, expression->end,
			       "only --key takes a list; give this option one expression");
	return status;
}

static int parse_column(struct query *query, const char *text, struct named_expression *column,
			struct error *err)
{
	struct lexer lexer = { text, 0, err };
	size_t length = identifier_length(text);

	lexer_advance(&lexer, length);
	if (!length || !lexer_accept(&lexer, "=") || *lexer_rest(&lexer) == '=')
		return fail_at(err, text, length,
			       "a column is NAME=EXPR, such as size=arg0; a name has letters, "
			       "digits and _, and starts with no digit");
	if (length > LONGEST_COLUMN_NAME)
		return fail_at(err, text, LONGEST_COLUMN_NAME,
			       "a column's name may have at most %d characters",
			       LONGEST_COLUMN_NAME);
	column->name = strndup(text, length);
	if (!column->name)
		return fail_no_memory(err);
	for (size_t i = 0; i < ARRAY_SIZE(reserved_names); i++)
		if (!strcmp(column->name, reserved_names[i]))
			return fail_at(err, text, 0,
				       "every row has a column named %s; choose another name",
				       column->name);
	return parse_whole(query, text, lexer.at, &column->expression, err);
}

static const struct named_expression *find_column(const struct query *query, const char *name)
{
	for (size_t i = 0; i < query->column_count; i++)
		if (!strcmp(query->columns[i].name, name))
			return &query->columns[i];
	return NULL;
}

static int add_column(struct query *query, const char *text, struct error *err)
{
	struct named_expression *column = &query->columns[query->column_count++];
	int status = parse_column(query, text, column, err);
	const struct named_expression *first = status ? NULL : find_column(query, column->name);

	if (!first || first == column)
		return status;
	if (query_is_span(query) || !same_expression(&first->expression, &column->expression))
		return fail_at(err, text, 0, "two columns are named %s; rename one", column->name);
	return 0;
}

static int parse_where(struct query *query, struct error *err)
{
	const char *text = query->request->where;
	int status = parse_whole(query, text, 0, &query->where, err);

	if (!status && expression_root(&query->where)->kind == NODE_STRING)
		return fail_at(err, text, query->where.start,
			       "a string is no condition; compare it, as in str(arg0) == \"GET\"");
	return status;
}

static int parse_key(struct query *query, struct error *err)
{
	const char *text = query->request->key;

	if (!query_makes_marks(query))
		return fail_at(
			err, text, 0,
			"only a span or a state has a key; put --key after --begin, --end or --state");
	for (size_t start = 0; query->key_parts < MAX_KEY_PARTS;) {
		struct expression *part = &query->key[query->key_parts++];
		int status = parse_part(query, text, start, part, err);

		if (status)
			return status;
		if (expression_root(part)->kind == NODE_STRING && query_is_span(query))
			return fail_at(err, text, part->start,
				       "a string cannot be a key; use an integer or an address");
		if (!text[part->end])
			return 0;
		start = part->end + 1;
	}
	return fail_at(err, text, query->key[MAX_KEY_PARTS - 1].end, "a key has at most %d parts",
		       MAX_KEY_PARTS);
}

static int parse_value(struct query *query, struct error *err)
{
	struct named_expression *column = &query->columns[query->column_count++];

	column->name = strdup("value");
	if (!column->name)
		return fail_no_memory(err);
	return parse_whole(query, query->request->value, 0, &column->expression, err);
}

int query_parse(const struct probe_request *request, size_t index, struct query *query,
		struct error *err)
{
	int status = 0;

	*query = (struct query){ .request = request, .index = index };
	for (size_t i = 0; i < request->argument_count && !status; i++)
		status = add_column(query, request->arguments[i], err);
	if (!status && request->value)
		status = parse_value(query, err);
	if (!status && request->where)
		status = parse_where(query, err);
	if (!status && request->key)
		status = parse_key(query, err);
	return status;
}

void query_free(struct query *query)
{
	for (size_t i = 0; i < query->column_count; i++) {
		free(query->columns[i].name);
		expression_free(&query->columns[i].expression);
	}
	for (size_t i = 0; i < query->key_parts; i++)
		expression_free(&query->key[i]);
	expression_free(&query->where);
	vec_free(&query->names);
}

static int check_span(const struct query *begin, const struct query *end, struct error *err)
{
	const char *span = begin->request->span;

	if (begin->key_parts != end->key_parts)
		return fail(err, -EINVAL,
			    "the key of span %s has %zu part%s at --begin and %zu at --end; give "
			    "each end a --key with as many",
			    span, begin->key_parts, begin->key_parts == 1 ? "" : "s",
			    end->key_parts);
	for (size_t i = 0; i < end->column_count; i++) {
		const struct named_expression *column = &end->columns[i];

		if (find_column(begin, column->name))
			return fail_at(err, column->expression.source, 0,
				       "both ends of span %s have a column named %s; rename one",
				       span, column->name);
		if (begin->column_count + i == MAX_COLUMNS)
			return fail_at(
				err, column->expression.source, 0,
				"span %s may have at most %d columns from both ends; drop some",
				span, MAX_COLUMNS);
	}
	return 0;
}

int queries_check_spans(const struct query *queries, size_t count, struct error *err)
{
	int status = 0;

	if (!count)
		return 0;
	for (const struct query *begin = queries; begin < queries + count; begin++)
		for (const struct query *end = queries; end < queries + count && !status; end++)
			if (begin->request->kind == REQUEST_SPAN_BEGIN &&
			    end->request->kind == REQUEST_SPAN_END &&
			    !strcmp(begin->request->span, end->request->span))
				status = check_span(begin, end, err);
	return status;
}
