/* SPDX-License-Identifier: MIT */
#include "base/words.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

#define BLANKS " \t\n"
#define NEEDS_SHELL "|&;<>()$`"
#define ESCAPED_IN_TEXT "\"\\$`"

struct splitter {
	const char *text;
	const char *at;
	char *out;
	struct error *err;
};

static int refuse_shell_syntax(const struct splitter *s)
{
	error_set(s->err, "'%c' needs a shell, and none is run; give --shell, or put it in '...'",
		  *s->at);
	error_point_at(s->err, s->text, (size_t)(s->at - s->text));
	return -EINVAL;
}

static int copy_quoted(struct splitter *s)
{
	const char *opening = s->at++;
	bool is_double = *opening == '"';

	for (; *s->at != *opening; s->at++) {
		if (!*s->at) {
			error_set(s->err, "the command has a quote that is never closed");
			error_point_at(s->err, s->text, (size_t)(opening - s->text));
			return -EINVAL;
		}
		if (is_double && strchr("$`", *s->at))
			return refuse_shell_syntax(s);
		if (is_double && *s->at == '\\' && s->at[1] && strchr(ESCAPED_IN_TEXT, s->at[1]))
			s->at++;
		*s->out++ = *s->at;
	}
	s->at++;
	return 0;
}

static int copy_word(struct splitter *s)
{
	while (*s->at && !strchr(BLANKS, *s->at)) {
		if (strchr(NEEDS_SHELL, *s->at))
			return refuse_shell_syntax(s);
		if (*s->at == '\'' || *s->at == '"') {
			int status = copy_quoted(s);

			if (status)
				return status;
		} else if (!strncmp(s->at, "\\\n", 2)) {
			s->at += 2;
		} else {
			if (*s->at == '\\' && s->at[1])
				s->at++;
			*s->out++ = *s->at++;
		}
	}
	*s->out++ = '\0';
	return 0;
}

static void skip_blanks(struct splitter *s)
{
	s->at += strspn(s->at, BLANKS);
	while (!strncmp(s->at, "\\\n", 2))
		s->at += 2 + strspn(s->at + 2, BLANKS);
}

int words_split(const char *text, char ***words, struct error *err)
{
	size_t bytes = strlen(text) + 1;
	size_t slots = bytes / 2 + 1;
	auto_free char **list = calloc(1, slots * sizeof(*list) + bytes);
	struct splitter s = { .text = text, .at = text, .err = err };
	size_t count = 0;

	if (!list)
		return fail_no_memory(err);
	s.out = (char *)(list + slots);
	for (skip_blanks(&s); *s.at; skip_blanks(&s)) {
		list[count++] = s.out;

		int status = copy_word(&s);

		if (status)
			return status;
	}
	if (!count)
		return fail(err, -EINVAL, "the command is empty; name a program to run");
	*words = list;
	list = NULL;
	return 0;
}

int words_for_shell(const char *text, char ***words, struct error *err)
{
	static char shell[] = "/bin/sh", flag[] = "-c";
	size_t bytes = strlen(text) + 1;
	char **list = calloc(1, 4 * sizeof(*list) + bytes);

	if (!list)
		return fail_no_memory(err);
	list[0] = shell;
	list[1] = flag;
	list[2] = memcpy(list + 4, text, bytes);
	*words = list;
	return 0;
}

static void write_word(FILE *out, const char *word)
{
	if (*word && !strpbrk(word, BLANKS NEEDS_SHELL "'\"\\*?[#~")) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	}
	fputc('\'', out);
}

char *words_join(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; words[i]; i++) {
		if (i)
			fputc(' ', out);
		write_word(out, words[i]);
	}
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}

size_t words_count(char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}
