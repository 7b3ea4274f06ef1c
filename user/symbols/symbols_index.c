// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/sorted.h"
#include "symbols/names.h"
#include "symbols/store.h"

/*
 * With more functions of one name than this, a cold part's parent is sought in its own unit only.
 */
#define MAX_PARENT_CANDIDATES 64

/* Of several listings of one name at one address, the one that says most comes first. */
static int compare_listings(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;
	int order = THREE_WAY(left->address, right->address);

	order = order ?: strcmp(left->name, right->name);
	order = order ?: THREE_WAY(right->exported, left->exported);
	order = order ?: THREE_WAY(left->old_version, right->old_version);
	return order ?: THREE_WAY(left->binding, right->binding);
}

static size_t leading_underscores(const struct symbol *symbol)
{
	return strspn(symbol->name, "_");
}

/* The name that a programmer would write: `read` before `__read` and `__GI___libc_read`. */
static int compare_aliases(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;
	int order = THREE_WAY(right->exported, left->exported);

	order = order ?: THREE_WAY(left->old_version, right->old_version);
	order = order ?: THREE_WAY(leading_underscores(left), leading_underscores(right));
	order = order ?: THREE_WAY(left->binding, right->binding);
	order = order ?: THREE_WAY(strlen(left->name), strlen(right->name));
	return order ?: strcmp(left->name, right->name);
}

static void merge_listings(struct symbols *symbols)
{
	struct symbol *functions = symbols->functions.items;
	size_t kept = 0;

	vec_sort(&symbols->functions, compare_listings);
	vec_for_each(symbol, &symbols->functions) {
		struct symbol *last = kept ? &functions[kept - 1] : NULL;

		if (last && last->address == symbol->address && !strcmp(last->name, symbol->name))
			last->size = last->size ?: symbol->size;
		else
			functions[kept++] = *symbol;
	}
	symbols->functions.count = kept;
}

static void order_aliases(struct symbol *aliases, size_t count)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < count; i++)
		largest = aliases[i].size > largest ? aliases[i].size : largest;
	for (size_t i = 0; i < count; i++)
		aliases[i].size = aliases[i].size ?: largest;
	qsort(aliases, count, sizeof(*aliases), compare_aliases);
}

static void order_all_aliases(struct symbols *symbols)
{
	struct symbol *functions = symbols->functions.items;

	for (size_t first = 0, end = 0; first < symbols->functions.count; first = end) {
		while (end < symbols->functions.count &&
		       functions[end].address == functions[first].address)
			end++;
		if (end - first > 1)
			order_aliases(functions + first, end - first);
	}
}

static int compare_keys(const void *a, const void *b)
{
	const struct name_key *left = a, *right = b;
	int order = THREE_WAY(left->hash, right->hash);

	order = order ?: THREE_WAY(left->unit, right->unit);
	return order ?: THREE_WAY(left->index, right->index);
}

static struct name_key key_of(const struct symbols *symbols, const struct symbol *symbol)
{
	return (struct name_key){ name_hash(symbol->name, strlen(symbol->name)), symbol->unit,
				  symbol - symbols->functions.items };
}

static size_t first_key_from(const struct symbols *symbols, struct name_key key)
{
	size_t low = 0, high = symbols->by_name.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_keys(&symbols->by_name.items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

enum parent_scope {
	IN_SAME_UNIT,
	AMONG_GLOBALS,
	ANYWHERE,
};

/* Counts the candidates, up to the second, and leaves the last in `*parent`. */
static size_t find_parents(const struct symbols *symbols, const struct symbol *part,
			   enum parent_scope scope, const struct symbol **parent)
{
	size_t length = name_parent_length(part->name), found = 0;
	struct name_key wanted = { name_hash(part->name, length),
				   scope == IN_SAME_UNIT ? part->unit : 0, 0 };
	size_t first = first_key_from(symbols, wanted);

	for (size_t i = first; i < symbols->by_name.count && found < 2; i++) {
		const struct name_key *key = &symbols->by_name.items[i];
		const struct symbol *candidate = &symbols->functions.items[key->index];

		if (key->hash != wanted.hash || (scope != ANYWHERE && key->unit != wanted.unit))
			break;
		if (i - first == MAX_PARENT_CANDIDATES)
			return 2;
		if (!strncmp(candidate->name, part->name, length) && !candidate->name[length]) {
			*parent = candidate;
			found++;
		}
	}
	return found;
}

static const struct symbol *parent_of(const struct symbols *symbols, const struct symbol *part)
{
	const struct symbol *parent = NULL;
	size_t found = find_parents(symbols, part, IN_SAME_UNIT, &parent);

	found = found ?: find_parents(symbols, part, AMONG_GLOBALS, &parent);
	/* Linkers make hidden functions local, and list them apart from their source file. */
	found = found ?: find_parents(symbols, part, ANYWHERE, &parent);
	return found == 1 ? parent : NULL;
}

static int compare_links(const void *a, const void *b)
{
	const struct cold_link *left = a, *right = b;

	return THREE_WAY(left->parent_address, right->parent_address)
		       ?: THREE_WAY(left->part, right->part);
}

static int link_cold_parts(struct symbols *symbols)
{
	vec_for_each(part, &symbols->functions) {
		part->parent = part->cold ? parent_of(symbols, part) : NULL;
		if (part->parent && vec_push(&symbols->cold_links,
					     (struct cold_link){ part->parent->address, part }))
			return -ENOMEM;
	}
	vec_sort(&symbols->cold_links, compare_links);
	return 0;
}

int symbols_index(struct symbols *symbols)
{
	merge_listings(symbols);
	order_all_aliases(symbols);
	vec_for_each(symbol, &symbols->functions)
		if (vec_push(&symbols->by_name, key_of(symbols, symbol)))
			return -ENOMEM;
	vec_sort(&symbols->by_name, compare_keys);
	return link_cold_parts(symbols);
}

const struct symbol *symbols_all(const struct symbols *symbols, size_t *count)
{
	*count = symbols->functions.count;
	return symbols->functions.items;
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address,
				size_t *alias_count)
{
	const struct symbol *functions = symbols->functions.items;
	size_t count = symbols->functions.count;
	size_t first = sorted_lower_bound(functions, count, address, address);
	bool found = first < count && functions[first].address == address;

	if (alias_count)
		*alias_count =
			found ? sorted_lower_bound(functions, count, address, address + 1) - first
			      : 0;
	return found ? &functions[first] : NULL;
}

/* Assembly may name further entry points inside a function. */
#define MAX_NESTED_FUNCTIONS 16

const struct symbol *symbols_containing(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *functions = symbols->functions.items;
	const struct symbol *symbol =
		sorted_floor(functions, symbols->functions.count, address, address);

	for (int step = 0; symbol && step < MAX_NESTED_FUNCTIONS; step++) {
		symbol = symbols_at(symbols, symbol->address, NULL);
		if (symbol->address == address || address - symbol->address < symbol->size)
			return symbol;
		symbol = symbol == functions ? NULL : symbol - 1;
	}
	return NULL;
}

const struct symbol *symbols_named(const struct symbols *symbols, const char *name,
				   const struct symbol *previous)
{
	struct name_key wanted = { .hash = name_hash(name, strlen(name)) };
	size_t i = previous ? first_key_from(symbols, key_of(symbols, previous)) + 1
			    : first_key_from(symbols, wanted);

	for (; i < symbols->by_name.count && symbols->by_name.items[i].hash == wanted.hash; i++) {
		const struct symbol *symbol =
			&symbols->functions.items[symbols->by_name.items[i].index];

		if (!strcmp(symbol->name, name))
			return symbol;
	}
	return NULL;
}

const struct symbol *symbols_cold_part(const struct symbols *symbols, uint64_t address,
				       const struct symbol *previous)
{
	const struct cold_link *links = symbols->cold_links.items;
	size_t count = symbols->cold_links.count;

	for (size_t i = sorted_lower_bound(links, count, parent_address, address);
	     i < count && links[i].parent_address == address; i++)
		if (!previous || links[i].part->address > previous->address)
			return links[i].part;
	return NULL;
}
