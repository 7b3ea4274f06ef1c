// SPDX-License-Identifier: MIT
#include "base/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_COMPARED 128
#define MAX_EDITS 3
#define SHORTEST_FRAGMENT 4
#define FAR SIZE_MAX

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case; FAR beyond `limit`. */
static size_t edit_distance(const char *a, const char *b, size_t limit)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	size_t rows[3][LONGEST_COMPARED + 1] = { 0 };

	if (b_length > LONGEST_COMPARED || a_length > b_length + limit ||
	    b_length > a_length + limit)
		return FAR;
	for (size_t k = 0; k <= b_length; k++)
		rows[0][k] = k;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i - 1) % 3],
		       *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t k = 1; k <= b_length; k++) {
			row[k] = least(least(above[k], row[k - 1]) + 1,
				       above[k - 1] + !same_letter(a[i - 1], b[k - 1]));
			if (i > 1 && k > 1 && same_letter(a[i - 1], b[k - 2]) &&
			    same_letter(a[i - 2], b[k - 1]))
				row[k] = least(row[k], two_above[k - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length] <= limit ? rows[a_length % 3][b_length] : FAR;
}

/* `f`, of `ns::f` or `main.f`. */
static const char *last_component(const char *name)
{
	const char *last = name;

	for (; *name; name++)
		if (*name == ':' || *name == '.')
			last = name + 1;
	return last;
}

/* Whole names come before last components with as many edits, and both before fragments. */
static size_t distance_between(const char *wanted, const char *name)
{
	size_t limit = least(MAX_EDITS, 1 + strlen(last_component(wanted)) / 5);
	size_t whole = edit_distance(wanted, name, limit);
	size_t last = edit_distance(last_component(wanted), last_component(name), limit);
	size_t best = least(whole == FAR ? FAR : 2 * whole, last == FAR ? FAR : 2 * last + 1);

	if (best == FAR && strlen(wanted) >= SHORTEST_FRAGMENT && strcasestr(name, wanted))
		return 2 * MAX_EDITS + 2 + strlen(name) - strlen(wanted);
	return best;
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
	size_t distance = distance_between(suggestions->wanted, name), at = 0;
	char *copy;

	for (; at < suggestions->count && suggestions->best[at].distance <= distance; at++)
		if (!strcmp(suggestions->best[at].name, name))
			return;
	copy = distance == FAR || at == MAX_SUGGESTIONS ? NULL : strdup(name);
	if (!copy)
		return;
	if (suggestions->count == MAX_SUGGESTIONS)
		free(suggestions->best[--suggestions->count].name);
	memmove(&suggestions->best[at + 1], &suggestions->best[at],
		(suggestions->count++ - at) * sizeof(suggestions->best[0]));
	suggestions->best[at].name = copy;
	suggestions->best[at].distance = distance;
}

char *suggestions_text(const struct suggestions *suggestions)
{
	char *text = suggestions->count ? strdup(suggestions->best[0].name) : NULL;

	for (size_t i = 1; text && i < suggestions->count; i++) {
		char *longer =
			text_format("%s%s%s", text, i + 1 < suggestions->count ? ", " : " or ",
				    suggestions->best[i].name);

		free(text);
		text = longer;
	}
	return text;
}

void suggestions_free(struct suggestions *suggestions)
{
	while (suggestions->count)
		free(suggestions->best[--suggestions->count].name);
}
