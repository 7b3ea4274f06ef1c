/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/expression.h"

/* Reads the words, numbers and literals of an expression. Spaces after each are passed over. */
struct lexer {
	const char *source;
	size_t at;
	struct error *err;
};

/* Of the C identifier that `text` starts with, or 0. */
size_t identifier_length(const char *text);

static inline const char *lexer_rest(const struct lexer *lexer)
{
	return lexer->source + lexer->at;
}

void lexer_advance(struct lexer *lexer, size_t bytes);
bool lexer_accept(struct lexer *lexer, const char *token);

/* Each starts at the token's first byte, and fills in the node's kind and value. */
int lexer_read_number(struct lexer *lexer, struct term *node);
int lexer_read_quoted(struct lexer *lexer, struct term *node);
