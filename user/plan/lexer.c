// SPDX-License-Identifier: MIT
#include "plan/lexer.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define fail_here(lexer, ...) fail_at((lexer)->err, (lexer)->source, (lexer)->at, __VA_ARGS__)

size_t identifier_length(const char *text)
{
	size_t length = 0;

	if (isdigit((unsigned char)*text))
		return 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

void lexer_advance(struct lexer *lexer, size_t bytes)
{
	lexer->at += bytes;
	while (isspace((unsigned char)*lexer_rest(lexer)))
		lexer->at++;
}

bool lexer_accept(struct lexer *lexer, const char *token)
{
	if (!text_starts_with(lexer_rest(lexer), token))
		return false;
	lexer_advance(lexer, strlen(token));
	return true;
}

int lexer_read_number(struct lexer *lexer, struct term *node)
{
	const char *digits = lexer_rest(lexer);
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(digits, &end, 0);
	if (errno)
		return fail_here(lexer, "this number does not fit in 64 bits");
	if (isalnum((unsigned char)*end) || *end == '_' || *end == '.')
		return fail_here(lexer, "this is no integer; write one such as 42, 0x2a or 052");
	node->kind = NODE_INTEGER;
	node->value = (int64_t)value;
	node->is_unsigned = value > INT64_MAX;
	lexer_advance(lexer, end - digits);
	return 0;
}

static int read_character(struct lexer *lexer, char *character)
{
	static const char letters[] = "nrt0\\'\"", meanings[] = "\n\r\t\0\\'\"";
	const char *text = lexer_rest(lexer);
	const char *letter = *text == '\\' && text[1] ? strchr(letters, text[1]) : NULL;

	if (*text != '\\') {
		*character = *text;
		lexer->at++;
	} else if (letter) {
		*character = meanings[letter - letters];
		lexer->at += strlen("\\n");
	} else if (text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		   isxdigit((unsigned char)text[3])) {
		*character = (char)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16);
		lexer->at += strlen("\\xNN");
	} else {
		return fail_here(lexer,
				 "unknown escape; use \\n \\r \\t \\0 \\\\ \\' \\\" or \\xNN");
	}
	return 0;
}

static int read_characters(struct lexer *lexer, char *bytes, size_t *count)
{
	size_t opening = lexer->at++;

	while (*lexer_rest(lexer) != lexer->source[opening]) {
		int status;

		if (!*lexer_rest(lexer))
			return fail_at(lexer->err, lexer->source, opening,
				       "this quote is never closed");
		if (*count == MAX_LITERAL_BYTES)
			return fail_here(lexer, "a literal may have at most %d bytes",
					 MAX_LITERAL_BYTES);
		status = read_character(lexer, &bytes[(*count)++]);
		if (status)
			return status;
	}
	lexer_advance(lexer, 1);
	return 0;
}

int lexer_read_quoted(struct lexer *lexer, struct term *node)
{
	bool is_character = *lexer_rest(lexer) == '\'';
	char bytes[MAX_LITERAL_BYTES + 1] = { 0 };
	size_t count = 0;
	int status = read_characters(lexer, bytes, &count);

	if (status)
		return status;
	if (is_character && count != 1)
		return fail_at(lexer->err, lexer->source, node->at,
			       "single quotes hold one byte; put a string in double quotes");
	node->kind = is_character ? NODE_INTEGER : NODE_LITERAL;
	node->value = is_character ? (unsigned char)bytes[0] : (int64_t)count;
	if (is_character)
		return 0;
	node->text = malloc(count + 1);
	if (!node->text)
		return fail_no_memory(lexer->err);
	memcpy(node->text, bytes, count + 1);
	return 0;
}
