// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/text.h"
#include "plan/spelling.h"
#include "plan/state.h"

#define FULL_SOURCES (SOURCE_SYMTAB | SOURCE_DEBUG_FILE | SOURCE_GO_PCLNTAB)

/* What the files that a pattern searched can say about its failure. */
struct failure {
	size_t files;
	size_t inlined;
	const struct module *unreadable;
	const struct module *stripped;
	struct suggestions near;
};

static void failure_free(struct failure *failure)
{
	suggestions_free(&failure->near);
}

static void offer_names(struct suggestions *near, const struct module *module)
{
	size_t count;
	const struct symbol *symbols = symbols_all(module->symbols, &count);
	bool in_full = strchr(near->wanted, '(');

	for (size_t i = 0; i < count; i++) {
		auto_free char *name = in_full ? spell_full(&symbols[i]) : spell_short(&symbols[i]);

		if (name && !symbols[i].cold)
			suggestions_offer(near, name);
	}
}

/* DWARF has `f`, not `ns::f`. */
static const char *unqualified(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && !strpbrk(name, "(<") ? colon + 1 : name;
}

static void study_failure(const struct plan *plan, const struct pattern *pattern,
			  struct failure *failure)
{
	const struct reading *reading = &pattern->readings.items[0];

	vec_for_each(item, &plan->inventory.modules) {
		const struct module *module = *item;
		struct error ignored;
		size_t inlined;

		if (module->problem && !failure->unreadable)
			failure->unreadable = module;
		if (!reading_searches(pattern, reading, module))
			continue;
		failure->files++;
		if ((module->is_program || reading->file) &&
		    !(symbols_sources(module->symbols) & FULL_SOURCES))
			failure->stripped = module;
		if (reading->is_address)
			continue;
		offer_names(&failure->near, module);
		if (!symbols_count_inlined(module->symbols, unqualified(reading->name), &inlined,
					   &ignored))
			failure->inlined += inlined;
	}
}

/* Loaded files whose names are near `file`, or NULL. */
static char *files_near(const struct plan *plan, const char *file)
{
	auto_cleanup(suggestions_free) struct suggestions near = { .wanted = file };

	vec_for_each(module, &plan->inventory.modules) {
		auto_free char *stem =
			strndup(module_name(*module), strcspn(module_name(*module), "."));

		if (stem && (*module)->in_use)
			suggestions_offer(&near, stem);
	}
	return suggestions_text(&near);
}

static int fail_for_file(const struct plan *plan, const struct pattern *pattern, struct error *err)
{
	const struct reading *reading = &pattern->readings.items[0];
	auto_free char *names = files_near(plan, reading->file);

	return fail(
		err, -ENOENT,
		"no file named '%s' is loaded%s%s%s; if it is loaded later, name it by its path, "
		"as in /path/to/%s:%s",
		reading->file, names ? " (did you mean " : "", names ?: "", names ? "?)" : "",
		reading->file, reading->name);
}

static int fail_for_pattern(const struct plan *plan, const struct pattern *pattern,
			    struct error *err)
{
	const struct reading *reading = &pattern->readings.items[0];
	auto_cleanup(failure_free) struct failure failure = { .near.wanted = reading->name };
	auto_free char *names = NULL;

	study_failure(plan, pattern, &failure);
	if (!failure.files && reading->file)
		return fail_for_file(plan, pattern, err);
	if (reading->is_address)
		return fail(
			err, -ENOENT,
			"no code lies at '%s'; give a function's address as nm shows it, and for "
			"a library write FILE:ADDRESS",
			pattern->text);
	error_set(err, "no function matches '%s'", pattern->text);
	if (failure.inlined)
		return fail(
			err, -ENOENT,
			"%s, but one named %s was inlined at %zu call site%s; trace a caller, or "
			"build it with the noinline attribute",
			err->message, unqualified(reading->name), failure.inlined,
			failure.inlined == 1 ? "" : "s");
	names = suggestions_text(&failure.near);
	if (failure.unreadable)
		error_set(err, "%s (%s)", err->message, failure.unreadable->problem);
	if (names)
		return fail(err, -ENOENT, "%s; did you mean %s?", err->message, names);
	if (failure.stripped)
		return fail(
			err, -ENOENT,
			"%s; %s is stripped, so install its debug symbols or give an address. If it "
			"is in a library that is not loaded yet, name that too, as in libx.so:%.200s",
			err->message, module_name(failure.stripped), reading->name);
	return fail(err, -ENOENT,
		    "%s; 'uprof list' shows the names, and a library that is loaded later can be "
		    "named by path, as in /path/to/library.so:%.200s",
		    err->message, reading->name);
}

/* Without ".so", a name that is near a loaded file's is more likely a slip. */
static bool awaits_library(const struct plan *plan, const struct pattern *pattern)
{
	const struct reading *reading = &pattern->readings.items[0];
	auto_free char *near = NULL;

	if (!reading->file || pattern_path(pattern))
		return false;
	vec_for_each(module, &plan->inventory.modules)
		if (reading_searches(pattern, reading, *module))
			return false;
	if (strstr(reading->file, ".so"))
		return true;
	near = files_near(plan, reading->file);
	return !near && text_starts_with(reading->file, "lib");
}

static int check_patterns(const struct plan *plan, bool may_wait, struct error *err)
{
	vec_for_each(pattern, &plan->patterns) {
		const struct skipped_function *skipped = pattern->first_skipped;

		if (pattern->has_function)
			continue;
		if (may_wait && awaits_library(plan, pattern)) {
			log_status("%s is not loaded yet; it will be probed when it is",
				   pattern->readings.items[0].file);
			continue;
		}
		if (pattern->first_misfit) {
			*err = *pattern->first_misfit;
			return -EINVAL;
		}
		if (!skipped)
			return fail_for_pattern(plan, pattern, err);
		return fail(err, -ENOTSUP, "cannot trace %s: %s%s", skipped->label, skipped->reason,
			    strchr(skipped->reason, ';') ? ""
							 : "; choose a caller or a callee of it");
	}
	return 0;
}

int plan_check_patterns(const struct plan *plan, struct error *err)
{
	return check_patterns(plan, false, err);
}

int plan_check_patterns_so_far(const struct plan *plan, struct error *err)
{
	return check_patterns(plan, true, err);
}

static const struct module *find_interposer(const struct plan *plan,
					    const struct function *function)
{
	if (!function->symbol || !function->symbol->exported)
		return NULL;
	vec_for_each(scope, &plan->inventory.scopes) {
		struct binding binding = scope_bind(scope, function->symbol->name);

		if (scope_member(scope, function->module) && binding.module &&
		    binding.module != function->module)
			return binding.module;
	}
	return NULL;
}

static const char *inlining_warning(const struct function *function)
{
	vec_for_each(warning, &function->planned.warnings)
		if (text_starts_with(*warning, "inlined"))
			return *warning;
	return NULL;
}

char *plan_explain_silence(const struct plan *plan, size_t function)
{
	const struct function *silent = plan->functions.items[function];
	const struct module *interposer = find_interposer(plan, silent);

	if (!silent->module->in_use && !inventory_scope(&plan->inventory, 0))
		return text_format("%s was never loaded", module_name(silent->module));
	if (interposer)
		return text_format("it is interposed by the one in %s", module_name(interposer));
	if (silent->symbol && silent->symbol->old_version)
		return strdup("it is an old version of the symbol, which only old programs call");
	if (inlining_warning(silent))
		return text_format("it is %s", inlining_warning(silent));
	return strdup("no call began while it was traced, or its callers have it inlined");
}

const char *plan_caveat(const struct planned_function *function)
{
	vec_for_each(site, &function->sites)
		if (site->follows_access)
			return "its probe comes after its first use of a pointer, so a page fault or cache miss there is in its caller's time and not in its own";
	return NULL;
}
