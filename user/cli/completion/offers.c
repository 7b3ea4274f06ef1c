// SPDX-License-Identifier: MIT
#include "cli/completion/offers.h"

#include <stdio.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"

#define MAX_LISTED_IN_FULL 200

void offers_add(struct offers *offers, const char *name, const char *description)
{
	struct offer offer = { .name = text_printable(name) };

	if (offer.name && text_starts_with(offer.name, offers->typed))
		offer.description = text_printable(description ?: "");
	if (!offer.description || vec_push(&offers->list, offer)) {
		free(offer.name);
		free(offer.description);
	}
}

static int compare_offers(const void *a, const void *b)
{
	return strcmp(((const struct offer *)a)->name, ((const struct offer *)b)->name);
}

/* Namespaces are then offered one level at a time, as folders are. */
static void cut_at_namespaces(struct offers *offers)
{
	const char *first = offers->list.items[0].name;
	const char *last = offers->list.items[offers->list.count - 1].name;
	size_t shared = 0;

	while (first[shared] && first[shared] == last[shared])
		shared++;
	vec_for_each(offer, &offers->list) {
		char *separator = strstr(offer->name + shared, "::");

		if (separator)
			separator[2] = '\0';
	}
}

void offers_print(struct offers *offers, const struct typed_line *line)
{
	const char *word = line->words.items[line->current];
	const char *previous = "";

	printf("%s\n%.*s\n%s\n", offers->kind ?: "words", (int)(offers->typed - word), word,
	       offers->typed);
	vec_sort(&offers->list, compare_offers);
	if (offers->list.count > MAX_LISTED_IN_FULL)
		cut_at_namespaces(offers);
	vec_for_each(offer, &offers->list) {
		if (!strcmp(offer->name, previous))
			continue;
		previous = offer->name;
		fputs(line->replaced, stdout);
		typed_line_print_quoted(line, offer->name + strlen(offers->typed));
		printf("\t%s\t%s\n", offer->name, offer->description);
	}
}

void offers_free(struct offers *offers)
{
	vec_for_each(offer, &offers->list) {
		free(offer->name);
		free(offer->description);
	}
	vec_free(&offers->list);
}
