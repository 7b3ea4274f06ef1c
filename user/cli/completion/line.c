// SPDX-License-Identifier: MIT
#include "cli/completion/line.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define BLANKS " \t\n"
#define ESCAPED_IN_DOUBLE_QUOTES "\"\\$`"
#define ESCAPED_OUTSIDE_QUOTES BLANKS ESCAPED_IN_DOUBLE_QUOTES "'|&;<>(){}[]*?!#~^"

struct scanner {
	const char *at;
	const char *breaks;
	const char *last_break; /* where readline takes the word to begin */
	char quote;
};

static void copy_expansion(struct scanner *s, FILE *word)
{
	const char *name = s->at + 1 + (s->at[1] == '{');
	auto_free char *copy = NULL;
	size_t length = 0;

	if (s->at[1] == '(') {
		length = strcspn(s->at, ")");
		length += s->at[length] == ')';
		fwrite(s->at, 1, length, word);
		s->at += length;
		return;
	}
	while (isalnum((unsigned char)name[length]) || name[length] == '_')
		length++;
	copy = strndup(name, length);
	fputs(!length ? "$" : (copy ? getenv(copy) : NULL) ?: "", word);
	s->at = name + length + (s->at[1] == '{' && name[length] == '}');
}

static bool is_escape(const struct scanner *s)
{
	return *s->at == '\\' && s->quote != '\'' &&
	       (!s->quote || strchr(ESCAPED_IN_DOUBLE_QUOTES, s->at[1]));
}

static void copy_next(struct scanner *s, FILE *word)
{
	char c = *s->at;

	if (c == '$' && s->quote != '\'') {
		copy_expansion(s, word);
	} else if (is_escape(s)) {
		if (*++s->at)
			fputc(*s->at++, word);
	} else if (c == s->quote || (!s->quote && (c == '\'' || c == '"'))) {
		s->quote = (char)(s->quote ? 0 : c);
		s->at++;
		if (s->quote)
			s->last_break = s->at;
	} else {
		fputc(*s->at++, word);
		/* readline keeps an at-sign in the word, for the sake of host names. */
		if (!s->quote && strchr(s->breaks, c))
			s->last_break = s->at - (c == '@');
	}
}

static int add_word(struct scanner *s, struct typed_line *line)
{
	char *text = NULL;
	size_t size;
	FILE *word = open_memstream(&text, &size);

	if (!word)
		return -ENOMEM;
	s->at += strspn(s->at, BLANKS);
	s->last_break = s->at;
	if (text_starts_with(s->at, "~/")) {
		fputs(getenv("HOME") ?: "~", word);
		s->at++;
	}
	while (*s->at && (s->quote || !strchr(BLANKS, *s->at)))
		copy_next(s, word);
	if (fclose(word) || vec_push(&line->words, text)) {
		free(text);
		return -ENOMEM;
	}
	return 0;
}

static int add_words(struct scanner *s, struct typed_line *line)
{
	do {
		if (add_word(s, line))
			return -ENOMEM;
	} while (*s->at);
	return 0;
}

int typed_line_split(const char *before, const char *after, const char *breaks,
		     struct typed_line *line)
{
	struct scanner s = { .at = before, .breaks = breaks };
	size_t backslashes = 0;

	if (add_words(&s, line))
		return -ENOMEM;
	line->current = line->words.count - 1;
	line->open_quote = s.quote;
	/* What two names share may end in the middle of an escape, as `f\(` and `f\<` do. */
	while (s.quote != '\'' && s.at - backslashes > s.last_break &&
	       *(s.at - backslashes - 1) == '\\')
		backslashes++;
	line->replaced = strndup(s.last_break, s.at - s.last_break - backslashes % 2);
	if (!line->replaced)
		return -ENOMEM;
	s = (struct scanner){ .at = after + strcspn(after, BLANKS), .breaks = breaks };
	return *s.at ? add_words(&s, line) : 0;
}

void typed_line_free(struct typed_line *line)
{
	vec_for_each(word, &line->words)
		free(*word);
	vec_free(&line->words);
	free(line->replaced);
}

void typed_line_print_quoted(const struct typed_line *line, const char *text)
{
	const char *escaped = line->open_quote ? ESCAPED_IN_DOUBLE_QUOTES : ESCAPED_OUTSIDE_QUOTES;

	for (; *text; text++) {
		if (line->open_quote == '\'' && *text == '\'')
			fputs("'\\'", stdout);
		else if (line->open_quote != '\'' && strchr(escaped, *text))
			putchar('\\');
		putchar(*text);
	}
}
