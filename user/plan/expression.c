// SPDX-License-Identifier: MIT
#include "plan/expression.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/lexer.h"

#define MAX_NESTING 64
#define MAX_NODES 512
#define MAX_ARGUMENTS 64

/* Each parse_ function leaves what it read in `expression->root`. */
struct parser {
	struct lexer lexer;
	struct expression *expression;
	int nesting;
};

#define refuse(parser, offset, ...) \
	fail_at((parser)->lexer.err, (parser)->lexer.source, offset, __VA_ARGS__)

/* A token comes before those that it starts with. */
static const struct binary_operator {
	const char *token;
	enum node_kind kind;
	int precedence;
} binary_operators[] = {
	{ "||", NODE_OR, 1 },	    { "&&", NODE_AND, 2 },     { "&", NODE_BIT_AND, 3 },
	{ "==", NODE_EQUAL, 4 },    { "!=", NODE_UNEQUAL, 4 }, { "<=", NODE_AT_MOST, 5 },
	{ ">=", NODE_AT_LEAST, 5 }, { "<", NODE_LESS, 5 },     { ">", NODE_GREATER, 5 },
	{ "+", NODE_ADD, 6 },	    { "-", NODE_SUBTRACT, 6 }, { "*", NODE_MULTIPLY, 7 },
};

static const struct builtin {
	const char *name;
	int bits; /* 0 for str() */
} builtins[] = {
	{ "u8", 8 },   { "u16", 16 }, { "u32", 32 }, { "u64", 64 }, { "i8", 8 },
	{ "i16", 16 }, { "i32", 32 }, { "i64", 64 }, { "str", 0 },
};

static int parse_binary(struct parser *parser, int least_precedence);

static struct term node_here(const struct parser *parser, enum node_kind kind)
{
	return (struct term){ kind, parser->lexer.at, .left = NO_NODE, .right = NO_NODE };
}

static bool is_kind(const struct parser *parser, size_t index, enum node_kind kind)
{
	return index != NO_NODE && expression_node(parser->expression, index)->kind == kind;
}

static int require_number(const struct parser *parser, size_t index)
{
	if (!is_kind(parser, index, NODE_STRING) && !is_kind(parser, index, NODE_LITERAL))
		return 0;
	return refuse(parser, expression_node(parser->expression, index)->at,
		      "a string cannot be used here; compare one as in str(arg0) == \"GET\"");
}

/* Puts the literal of a string comparison on the right. */
static int check_operands(const struct parser *parser, struct term *node)
{
	if (node->kind == NODE_EQUAL || node->kind == NODE_UNEQUAL) {
		size_t left = node->left;

		if (is_kind(parser, left, NODE_LITERAL)) {
			node->left = node->right;
			node->right = left;
		}
		if (is_kind(parser, node->left, NODE_STRING) &&
		    is_kind(parser, node->right, NODE_LITERAL))
			return 0;
	}
	return require_number(parser, node->left) ?: require_number(parser, node->right);
}

/* Takes the node's text. */
static int add_node(struct parser *parser, struct term node)
{
	struct expression *expression = parser->expression;
	int status = check_operands(parser, &node);

	if (!status && expression->nodes.count == MAX_NODES)
		status = refuse(parser, node.at, "the expression is too long; shorten it");
	if (!status && vec_push(&expression->nodes, node))
		status = fail_no_memory(parser->lexer.err);
	if (status)
		free(node.text);
	else
		expression->root = expression->nodes.count - 1;
	return status;
}

static int refuse_unexpected(const struct parser *parser, const char *expected)
{
	const char *rest = lexer_rest(&parser->lexer);
	size_t at = parser->lexer.at;

	if (*rest == '=')
		return refuse(parser, at, "expected %s; a comparison is written ==", expected);
	if (*rest && strchr("/%|^~?", *rest))
		return refuse(parser, at,
			      "there is no operator %c; there are + - * & == != < <= > >= && || !",
			      *rest);
	return refuse(parser, at, "expected %s", expected);
}

static int expect(struct parser *parser, const char *token)
{
	return lexer_accept(&parser->lexer, token) ? 0 : refuse_unexpected(parser, token);
}

static int parse_call(struct parser *parser, struct term node, const struct builtin *builtin)
{
	int status = parse_binary(parser, 0);

	node.kind = builtin->bits ? NODE_CAST : NODE_STRING;
	node.value = builtin->bits;
	node.is_unsigned = builtin->name[0] == 'u';
	node.left = parser->expression->root;
	if (!status && node.kind == NODE_STRING && lexer_accept(&parser->lexer, ",")) {
		status = parse_binary(parser, 0);
		node.right = parser->expression->root;
	}
	return status ?: expect(parser, ")") ?: add_node(parser, node);
}

static bool is_argument(const char *word)
{
	const char *digits = word + strlen("arg");

	return text_starts_with(word, "arg") && *digits && !digits[strspn(digits, "0123456789")];
}

static int parse_word(struct parser *parser, size_t length)
{
	auto_free char *word = strndup(lexer_rest(&parser->lexer), length);
	struct term node = node_here(parser, NODE_NAME);

	if (!word)
		return fail_no_memory(parser->lexer.err);
	lexer_advance(&parser->lexer, length);
	if (lexer_accept(&parser->lexer, "(")) {
		for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
			if (!strcmp(word, builtins[i].name))
				return parse_call(parser, node, &builtins[i]);
		return refuse(parser, node.at,
			      "there is no %s(); there are str, u8 u16 u32 u64 and i8 i16 i32 i64",
			      word);
	}
	if (!strcmp(word, "ret")) {
		node.kind = NODE_RESULT;
		parser->expression->at_return = true;
	} else if (is_argument(word)) {
		node.kind = NODE_ARGUMENT;
		node.value = strtoll(word + strlen("arg"), NULL, 10);
		if (node.value >= MAX_ARGUMENTS)
			return refuse(parser, node.at, "arguments go from arg0 to arg%d",
				      MAX_ARGUMENTS - 1);
	} else {
		node.text = take_pointer(word);
	}
	return add_node(parser, node);
}

static int parse_primary(struct parser *parser)
{
	const char *rest = lexer_rest(&parser->lexer);
	struct term node = node_here(parser, NODE_INTEGER);

	if (identifier_length(rest))
		return parse_word(parser, identifier_length(rest));
	if (isdigit((unsigned char)*rest))
		return lexer_read_number(&parser->lexer, &node) ?: add_node(parser, node);
	if (*rest == '"' || *rest == '\'')
		return lexer_read_quoted(&parser->lexer, &node) ?: add_node(parser, node);
	if (lexer_accept(&parser->lexer, "("))
		return parse_binary(parser, 0) ?: expect(parser, ")");
	return refuse_unexpected(parser, "a value, such as arg0, ret, 42 or a parameter's name");
}

static int parse_field(struct parser *parser)
{
	size_t length = identifier_length(lexer_rest(&parser->lexer));
	struct term node = node_here(parser, NODE_FIELD);

	if (!length)
		return refuse_unexpected(parser, "the name of a field");
	node.left = parser->expression->root;
	node.text = strndup(lexer_rest(&parser->lexer), length);
	lexer_advance(&parser->lexer, length);
	return node.text ? add_node(parser, node) : fail_no_memory(parser->lexer.err);
}

static int parse_index(struct parser *parser)
{
	struct term node = node_here(parser, NODE_INDEX);
	int status;

	node.left = parser->expression->root;
	status = expect(parser, "[") ?: parse_binary(parser, 0) ?: expect(parser, "]");
	node.right = parser->expression->root;
	return status ?: add_node(parser, node);
}

static int parse_postfix(struct parser *parser)
{
	int status = parse_primary(parser);

	while (!status) {
		if (lexer_accept(&parser->lexer, "->") || lexer_accept(&parser->lexer, "."))
			status = parse_field(parser);
		else if (*lexer_rest(&parser->lexer) == '[')
			status = parse_index(parser);
		else
			break;
	}
	return status;
}

static int parse_unary(struct parser *parser);

static int parse_prefixed(struct parser *parser, enum node_kind kind)
{
	struct term node = node_here(parser, kind), *operand;
	int status;

	lexer_advance(&parser->lexer, 1);
	status = parse_unary(parser);
	if (status)
		return status;
	node.left = parser->expression->root;
	operand = &parser->expression->nodes.items[node.left];
	if (kind != NODE_NEGATE || operand->kind != NODE_INTEGER)
		return add_node(parser, node);
	operand->value = (int64_t)(0 - (uint64_t)operand->value);
	operand->is_unsigned = false;
	operand->at = node.at;
	return 0;
}

static int parse_unary(struct parser *parser)
{
	char first = *lexer_rest(&parser->lexer);
	int status;

	if (++parser->nesting > MAX_NESTING)
		return refuse(parser, parser->lexer.at, "this is nested too deeply; simplify it");
	if (first == '*')
		status = parse_prefixed(parser, NODE_DEREFERENCE);
	else if (first == '-')
		status = parse_prefixed(parser, NODE_NEGATE);
	else if (first == '!')
		status = parse_prefixed(parser, NODE_NOT);
	else
		status = parse_postfix(parser);
	parser->nesting--;
	return status;
}

static const struct binary_operator *next_operator(const struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (text_starts_with(lexer_rest(&parser->lexer), binary_operators[i].token))
			return &binary_operators[i];
	return NULL;
}

static int parse_binary(struct parser *parser, int least_precedence)
{
	const struct binary_operator *next;
	int status = parse_unary(parser);

	while (!status && (next = next_operator(parser)) && next->precedence >= least_precedence) {
		struct term node = node_here(parser, next->kind);

		node.left = parser->expression->root;
		lexer_advance(&parser->lexer, strlen(next->token));
		status = parse_binary(parser, next->precedence + 1);
		node.right = parser->expression->root;
		status = status ?: add_node(parser, node);
	}
	return status;
}

int expression_parse(const char *source, size_t start, struct expression *expression,
		     struct error *err)
{
	struct parser parser = { { source, start, err }, expression, 0 };
	int status;

	lexer_advance(&parser.lexer, 0);
	*expression = (struct expression){ .source = source, .start = parser.lexer.at };
	status = parse_binary(&parser, 0);
	if (status)
		return status;
	if (expression_root(expression)->kind == NODE_LITERAL)
		return require_number(&parser, expression->root);
	expression->at_return |= lexer_accept(&parser.lexer, "@exit");
	expression->end = parser.lexer.at;
	if (source[expression->end] && source[expression->end] != ',')
		return refuse_unexpected(&parser, "an operator, a final @exit, or the end");
	return 0;
}

void expression_free(struct expression *expression)
{
	vec_for_each(node, &expression->nodes)
		free(node->text);
	vec_free(&expression->nodes);
}
