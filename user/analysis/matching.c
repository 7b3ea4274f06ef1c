// SPDX-License-Identifier: MIT
#include "analysis/matching.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/name_suffixes.h"
#include "base/sorted.h"
#include "base/text.h"

#define DIGITS "0123456789"

static void cut_out(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

/* Past the `.N` at `text`, or `text` if there is none. */
static char *skip_number(char *text)
{
	char *end = *text ? text + 1 + strspn(text + 1, DIGITS) : text;

	return end > text + 1 && (!*end || *end == '.') ? end : text;
}

/* A split-off piece is not the function, so it loses only its number. */
static void strip_clone_suffixes(char *name)
{
	for (char *dot = strchrnul(name, '.'); *dot;) {
		const struct clone_suffix *suffix = clone_suffix_at(dot);
		char *number = strchrnul(dot + 1, '.'), *end = skip_number(number);

		if (suffix && (end != number || suffix->is_bare)) {
			if (suffix->kind == CLONE_PART || suffix->kind == CLONE_COLD)
				dot = number;
			cut_out(dot, end);
		} else {
			dot = number;
		}
	}
}

static void strip_rust_hash(char *name)
{
	char *hash = rust_hash_suffix(name);

	if (hash)
		*hash = '\0';
}

/* The suffixes that tell equal labels apart: `@FILE`, `@VERSION`, `@ADDRESS` and `#COPY`. */
static void strip_label_suffixes(char *name)
{
	char *copy = strrchr(name, '#');

	if (copy && copy[1] && !copy[1 + strspn(copy + 1, DIGITS)])
		*copy = '\0';
	if (*name)
		*strchrnul(name + 1, '@') = '\0';
}

static char *stable_name(const struct captured_function *function)
{
	char *name = strdup(function->label);

	if (name && function->facts.file) {
		strip_label_suffixes(name);
		strip_clone_suffixes(name);
		strip_rust_hash(name);
	}
	return name;
}

/* The end of `.so` in a library's name, or NULL. */
static char *library_suffix_end(char *name)
{
	for (char *at = name; (at = strstr(at, ".so"));) {
		at += strlen(".so");
		if (!at[strspn(at, DIGITS ".")])
			return at;
	}
	return NULL;
}

char *stable_file_name(const char *path)
{
	char *name = strdup(path ? text_base_name(path) : "");
	char *version = name ? library_suffix_end(name) : NULL;

	if (version)
		*version = '\0';
	return name;
}

static int add_sightings(struct matching *matching, const struct capture *capture,
			 enum diff_side side)
{
	if (vec_reserve(&matching->sightings, matching->sightings.count + capture->functions.count))
		return -ENOMEM;
	for (size_t i = 0; i < capture->functions.count; i++) {
		const struct captured_function *function = &capture->functions.items[i];
		struct sighting *added = &matching->sightings.items[matching->sightings.count++];
		/* An address names the same code only in the same build. */
		const char *build =
			text_starts_with(function->label, "0x") ? function->facts.build_id : NULL;

		*added = (struct sighting){ capture,
					    function,
					    side,
					    stable_name(function),
					    stable_file_name(function->facts.file),
					    NULL };
		if (added->name)
			added->key = text_format("%s%s", added->name, build ?: "");
		if (!added->key || !added->file_key)
			return -ENOMEM;
	}
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return strcmp(a->file_key, b->file_key) ?: (int)a->side - (int)b->side;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return strcmp(a->file_key, b->file_key) ?: strcmp(a->key, b->key) ?:
	       (int)a->side - (int)b->side ?: THREE_WAY(a->capture, b->capture) ?:
					       strcmp(a->function->label, b->function->label);
}

/* A file that only one side has, and that may be the other side's under another name. */
struct stray_file {
	struct sighting *first;
	size_t count;
	int rank;
	bool is_tied;
};

static int rank_as_program(const struct sighting *sighting)
{
	const char *program = sighting->capture->program;

	if (program && !strcmp(text_base_name(program), sighting->file_key))
		return 3;
	return library_suffix_end(sighting->file_key) ? 1 : 2;
}

/* Takes ./old for ./new: programs, or failing those the one library that each side has alone. */
static void pair_stray_files(struct matching *matching)
{
	struct stray_file strays[SIDE_COUNT] = { 0 };
	struct sighting *all = matching->sightings.items;
	size_t count;

	vec_sort(&matching->sightings, compare_files);
	for (size_t first = 0; first < matching->sightings.count; first += count) {
		struct stray_file *stray = &strays[all[first].side];
		int rank = rank_as_program(&all[first]);

		count = 1;
		while (first + count < matching->sightings.count &&
		       !strcmp(all[first].file_key, all[first + count].file_key))
			count++;
		if (all[first].side != all[first + count - 1].side || rank < stray->rank)
			continue;
		*stray = (struct stray_file){ &all[first], count, rank, rank == stray->rank };
	}
	for (int side = 0; side < SIDE_COUNT; side++)
		if (!strays[side].first || strays[side].is_tied)
			return;
	for (int side = 0; side < SIDE_COUNT; side++) {
		matching->renamed[side] = strays[side].first->function->facts.file;
		for (size_t i = 0; i < strays[side].count; i++)
			strays[side].first[i].file_key[0] = '\0';
	}
}

/* A C++ function is labelled `f` alone and `f(int)` beside an overload; its symbol is the same. */
static int retry_by_symbol(struct matching *matching)
{
	size_t count;

	for (size_t first = 0; first < matching->sightings.count; first += count) {
		struct sighting *group = &matching->sightings.items[first];

		count = matching_group_size(matching, first);
		for (size_t i = 0; i < count && group[0].side == group[count - 1].side; i++) {
			const char *symbol = group[i].function->facts.symbol;

			if (!symbol || !text_starts_with(symbol, "_Z"))
				continue;
			free(group[i].key);
			group[i].key = strdup(symbol);
			if (!group[i].key)
				return -ENOMEM;
			strip_clone_suffixes(group[i].key);
		}
	}
	vec_sort(&matching->sightings, compare_sightings);
	return 0;
}

static bool renamed_files_match(const struct matching *matching)
{
	const struct sighting *all = matching->sightings.items;

	for (size_t i = 1; i < matching->sightings.count && !*all[i].file_key; i++)
		if (all[i - 1].side != all[i].side && !strcmp(all[i - 1].key, all[i].key))
			return true;
	return false;
}

int matching_build(const struct side_captures sides[SIDE_COUNT], struct matching *matching)
{
	*matching = (struct matching){ 0 };
	for (int side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < sides[side].count; i++)
			if (add_sightings(matching, &sides[side].items[i], side))
				return -ENOMEM;
	pair_stray_files(matching);
	vec_sort(&matching->sightings, compare_sightings);
	if (retry_by_symbol(matching))
		return -ENOMEM;
	if (!renamed_files_match(matching))
		memset(matching->renamed, 0, sizeof(matching->renamed));
	return 0;
}

void matching_free(struct matching *matching)
{
	vec_for_each(sighting, &matching->sightings) {
		free(sighting->name);
		free(sighting->file_key);
		free(sighting->key);
	}
	vec_free(&matching->sightings);
}

size_t matching_group_size(const struct matching *matching, size_t first)
{
	const struct sighting *group = &matching->sightings.items[first];
	size_t count = 1;

	while (first + count < matching->sightings.count && !strcmp(group->key, group[count].key) &&
	       !strcmp(group->file_key, group[count].file_key))
		count++;
	return count;
}
