// SPDX-License-Identifier: MIT
#include "plan/match.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/spelling.h"
#include "symbols/demangle.h"

/* With more readings than this, demangling a name costs less than looking for each needle. */
#define MAX_NEEDLES 64

/* A reading that applies to the file in hand. */
struct lookup {
	struct pattern *pattern;
	const struct reading *reading;
	uint64_t next; /* 1 + the index of another with the same hash, or 0 */
};

/* One tier's pass over one file. */
struct search {
	enum match_tier tier;
	struct module *module;
	VEC(struct lookup) queries;
	struct intmap by_hash;
	match_list *matches;
	int status;
};

bool reading_searches(const struct pattern *pattern, const struct reading *reading,
		      const struct module *module)
{
	if (!module->object)
		return false;
	if (!module->in_use)
		return module == pattern->module;
	return !reading->file || module_is_named(module, pattern, reading);
}

static bool qualifier_holds(const struct reading *reading, const struct module *module,
			    const struct symbol *symbol)
{
	if (reading->qualifier_address && reading->qualifier_address != symbol->address)
		return false;
	if (reading->rust_hash && !strstr(symbol->name, reading->rust_hash))
		return false;
	return !reading->qualifier || module_has_name(module, reading->qualifier) ||
	       (symbol->version && !strcmp(symbol->version, reading->qualifier));
}

static void add_match(struct search *search, struct pattern *pattern, const struct symbol *symbol,
		      uint64_t address, bool in_full)
{
	struct match match = { pattern, search->module, symbol, address, in_full };

	pattern->tier = search->tier;
	if (vec_push(search->matches, match))
		search->status = -ENOMEM;
}

static void offer(struct search *search, const struct lookup *query, const struct symbol *symbol,
		  bool in_full)
{
	if (qualifier_holds(query->reading, search->module, symbol))
		add_match(search, query->pattern, symbol, symbol->address, in_full);
}

static bool glob_holds(const char *glob, const char *spelling, bool is_mangled, bool has_parameters)
{
	/* Or `*Node*` would take every function that has a Node as a parameter. */
	if ((is_mangled && glob[0] != '_') || (has_parameters && !strchr(glob, '(')))
		return false;
	return !fnmatch(glob, spelling, 0);
}

enum form {
	FORM_PLAIN,
	FORM_MANGLED,
	FORM_SIGNATURE,
};

static void try_spelling(struct search *search, const struct symbol *symbol, const char *spelling,
			 enum form form, bool in_full)
{
	uint64_t next = 0;

	if (search->tier == TIER_GLOB) {
		vec_for_each(query, &search->queries)
			if (glob_holds(query->reading->name, spelling, form == FORM_MANGLED,
				       form == FORM_SIGNATURE))
				offer(search, query, symbol, false);
		return;
	}
	intmap_get(&search->by_hash, spelling_hash(spelling), &next);
	while (next) {
		const struct lookup *query = &search->queries.items[next - 1];

		if (spelling_equal(query->reading->name, spelling))
			offer(search, query, symbol, in_full);
		next = query->next;
	}
}

/* A clone also goes by the name of its original. A cold part is no function, so it does not. */
static void try_with_suffix(struct search *search, const struct symbol *symbol, const char *base,
			    enum form form)
{
	if (!symbol->cold)
		try_spelling(search, symbol, base, form, form == FORM_SIGNATURE);
	if (*clone_suffix(symbol)) {
		auto_free char *suffixed = text_format("%s%s", base, clone_suffix(symbol));

		if (suffixed)
			try_spelling(search, symbol, suffixed, form, true);
		else
			search->status = -ENOMEM;
	}
}

static bool is_worth_demangling(const struct search *search, const char *name)
{
	if (search->queries.count > MAX_NEEDLES)
		return true;
	vec_for_each(query, &search->queries)
		if (strstr(name, query->reading->needle))
			return true;
	return false;
}

static void try_demangled(struct search *search, const struct symbol *symbol, bool with_parameters)
{
	auto_free char *name = demangle(symbol->name, DEMANGLE_NAME);
	auto_free char *signature = NULL;
	const char *after_type;

	if (!name) {
		if (search->tier == TIER_GLOB)
			try_spelling(search, symbol, symbol->name, FORM_PLAIN, false);
		return;
	}
	if (search->tier == TIER_UNTEMPLATED)
		strip_template_arguments(name);
	try_with_suffix(search, symbol, name, FORM_PLAIN);
	if (with_parameters && search->tier != TIER_UNTEMPLATED)
		signature = demangle(symbol->name, DEMANGLE_SIGNATURE);
	if (!signature)
		return;
	try_with_suffix(search, symbol, signature, FORM_SIGNATURE);
	after_type = strstr(signature, name);
	if (after_type && after_type != signature)
		try_with_suffix(search, symbol, after_type, FORM_SIGNATURE);
}

static void try_symbol(struct search *search, const struct symbol *symbol, bool with_parameters)
{
	bool is_mangled = mangling_of(symbol->name) != MANGLING_NONE;
	enum form form = is_mangled ? FORM_MANGLED : FORM_PLAIN;

	if (is_mangled && is_worth_demangling(search, symbol->name))
		try_demangled(search, symbol, with_parameters);
	if (search->tier == TIER_UNTEMPLATED)
		return;
	if (*clone_suffix(symbol)) {
		auto_free char *base = strndup(symbol->name, symbol->base_length);

		if (base)
			try_with_suffix(search, symbol, base, form);
		else
			search->status = -ENOMEM;
	} else {
		try_spelling(search, symbol, symbol->name, form, false);
	}
}

/* Without a file, an address is the program's, or else one in the running process. */
static void try_address(struct search *search, const struct scope *scope, struct pattern *pattern,
			const struct reading *reading)
{
	const struct module *module = search->module;
	const struct member *member = scope_member(scope, module);
	uint64_t address = reading->address;
	bool is_meant = reading->qualifier ? module_has_name(module, reading->qualifier)
					   : reading->file || module->is_program;

	if (!is_meant || !object_code_at(module->object, address)) {
		if (reading->qualifier || !member || !member->bias || pattern->tier != TIER_NONE)
			return;
		address -= member->bias;
		if (!object_code_at(module->object, address))
			return;
	}
	add_match(search, pattern, symbols_at(module->symbols, address, NULL), address, false);
}

static void add_query(struct search *search, struct pattern *pattern, const struct reading *reading)
{
	struct lookup query = { pattern, reading, 0 };
	uint64_t hash = spelling_hash(reading->name);

	intmap_get(&search->by_hash, hash, &query.next);
	if (vec_push(&search->queries, query) ||
	    intmap_put(&search->by_hash, hash, search->queries.count))
		search->status = -ENOMEM;
}

static bool suits_tier(const struct reading *reading, enum match_tier tier)
{
	return tier == TIER_EXACT || reading->is_glob == (tier == TIER_GLOB);
}

static void gather_queries(struct search *search, pattern_list *patterns, const struct scope *scope)
{
	vec_for_each(pattern, patterns) {
		/* What an earlier file matched loosely, this one may still match exactly. */
		if (pattern->tier < search->tier)
			continue;
		vec_for_each(reading, &pattern->readings) {
			if (!reading_searches(pattern, reading, search->module))
				continue;
			if (reading->is_address && search->tier == TIER_EXACT)
				try_address(search, scope, pattern, reading);
			else if (!reading->is_address && suits_tier(reading, search->tier))
				add_query(search, pattern, reading);
		}
	}
}

static int search_module(struct search *search, pattern_list *patterns, const struct scope *scope)
{
	const struct symbol *symbols = NULL;
	bool with_parameters = false;
	size_t count = 0;

	gather_queries(search, patterns, scope);
	vec_for_each(query, &search->queries)
		with_parameters |= strchr(query->reading->name, '(') != NULL;
	if (search->queries.count)
		symbols = symbols_all(search->module->symbols, &count);
	for (size_t i = 0; i < count && !search->status; i++)
		try_symbol(search, &symbols[i], with_parameters);
	vec_free(&search->queries);
	intmap_free(&search->by_hash);
	return search->status;
}

int match_patterns(pattern_list *patterns, const struct scope *scope, const module_list *modules,
		   match_list *matches)
{
	for (enum match_tier tier = TIER_EXACT; tier < TIER_NONE; tier++) {
		vec_for_each(module, modules) {
			struct search search = { .tier = tier,
						 .module = *module,
						 .matches = matches };

			if (search_module(&search, patterns, scope))
				return -ENOMEM;
		}
	}
	return 0;
}
