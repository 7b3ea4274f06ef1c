// SPDX-License-Identifier: MIT
#include "cli/completion/functions.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/completion/processes.h"
#include "plan/inventory.h"
#include "plan/match.h"
#include "plan/spelling.h"
#include "symbols/demangle.h"

static void offer_symbol(struct offers *offers, const struct symbol *symbol, const char *needle)
{
	bool is_mangled = mangling_of(symbol->name) != MANGLING_NONE;
	auto_free char *name = NULL;

	/* Demangling every name of a large program would take seconds. */
	if (symbol->cold || !strstr(symbol->name, needle))
		return;
	if (is_mangled && mangling_of(offers->typed) != MANGLING_NONE) {
		offers_add(offers, symbol->name, NULL);
		return;
	}
	name = strchr(offers->typed, '(') ? spell_full(symbol) : spell_short(symbol);
	if (name)
		offers_add(offers, name, NULL);
}

static void offer_reading(struct offers *offers, const struct inventory *inventory,
			  const struct pattern *pattern, const struct reading *reading)
{
	vec_for_each(module, &inventory->modules) {
		const struct symbol *symbols;
		size_t count;

		/* With nothing typed, the libraries' thousands would bury the program's own. */
		if (!reading_searches(pattern, reading, *module) ||
		    (!*offers->typed && !reading->file && !(*module)->is_program))
			continue;
		symbols = symbols_all((*module)->symbols, &count);
		for (size_t i = 0; i < count; i++)
			offer_symbol(offers, &symbols[i], reading->needle);
	}
}

static void take_in_target(struct inventory *inventory, pid_t pid, const char *file)
{
	auto_free char *program = NULL;
	struct scope *scope = NULL;
	struct error err;

	if (pid && !inventory_add_process(inventory, pid, &scope, &err))
		return;
	program = pid ? process_guess_program(pid) : NULL;
	file = program ?: file ?: pattern_path(inventory->patterns->items);
	if (file)
		inventory_add_file(inventory, file, &scope, &err);
}

void offer_functions(struct offers *offers, pid_t pid, const char *file)
{
	auto_cleanup(pattern_free) struct pattern pattern = { 0 };
	pattern_list patterns = { .items = &pattern, .count = 1 };
	auto_cleanup(inventory_free) struct inventory inventory = { .patterns = &patterns };
	auto_free char *glob = text_format("%s*", offers->typed);
	const char *whole = offers->typed;
	struct error err;

	if (!glob || pattern_parse(glob, &pattern, &err))
		return;
	take_in_target(&inventory, pid, file);
	/* `ns:` may be a file's name, or half of `ns::`. The first reading that finds any stands.
	 */
	vec_for_each(reading, &pattern.readings) {
		offers->typed = whole + (reading->file ? strlen(reading->file) + 1 : 0);
		offer_reading(offers, &inventory, &pattern, reading);
		if (offers->list.count)
			return;
	}
}
