// SPDX-License-Identifier: MIT
#include "cli/function_choice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/pattern.h"
#include "plan/spelling.h"
#include "symbols/demangle.h"

#define MAX_NAMES 5

static bool name_matches(const char *pattern, const char *name)
{
	return name && (spelling_equal(pattern, name) || !fnmatch(pattern, name, 0));
}

/* A label has parameters only where overloads collide, but the symbol always has them. */
static bool signature_matches(const char *pattern, const char *symbol)
{
	auto_free char *signature = demangle(symbol, DEMANGLE_SIGNATURE);
	auto_free char *name = demangle(symbol, DEMANGLE_NAME);

	return signature && name &&
	       (name_matches(pattern, signature) || name_matches(pattern, strstr(signature, name)));
}

static bool is_called(const struct captured_function *function, const char *pattern)
{
	const char *label = function->label, *symbol = function->facts.symbol;
	auto_free char *without_suffix = strndup(label, strcspn(label, "@"));

	if (text_starts_with(label, pattern) && strspn(label + strlen(pattern), "@("))
		return true;
	return name_matches(pattern, label) || name_matches(pattern, without_suffix) ||
	       name_matches(pattern, symbol) ||
	       (symbol && strchr(pattern, '(') && signature_matches(pattern, symbol));
}

/* The capture may be from another host, so a relative path can only be taken for a path's end. */
static bool is_in_file(const struct captured_function *function, const char *file)
{
	const char *path = function->facts.file;

	if (!path)
		return false;
	if (!strchr(file, '/'))
		return is_name_of_file(file, text_base_name(path));
	if (*file == '/')
		return !strcmp(file, path);
	file += text_starts_with(file, "./") ? strlen("./") : 0;
	return strlen(path) > strlen(file) && text_ends_with(path, file) &&
	       path[strlen(path) - strlen(file) - 1] == '/';
}

static bool reading_holds(const struct reading *reading, const struct captured_function *function)
{
	const struct function_facts *facts = &function->facts;

	if ((reading->file && !is_in_file(function, reading->file)) ||
	    (reading->qualifier && !is_in_file(function, reading->qualifier)) ||
	    (reading->qualifier_address && reading->qualifier_address != facts->address) ||
	    (reading->rust_hash && !strstr(facts->symbol ?: "", reading->rust_hash)))
		return false;
	return is_called(function, reading->name);
}

static bool pattern_holds(const struct pattern *pattern, const struct captured_function *function)
{
	vec_for_each(reading, &pattern->readings)
		if (reading_holds(reading, function))
			return true;
	return is_called(function, pattern->text);
}

/* Both of these mark `is_chosen` by `set_index`, and return whether they found any. */
static bool choose_by_label(const struct capture_set *set, const char *label, bool *is_chosen)
{
	bool found = false;

	for (size_t i = 0; i < set->labels.count; i++)
		if (!strcmp(label, set->labels.items[i]))
			found = is_chosen[i] = true;
	return found;
}

static bool choose_by_pattern(const struct capture_set *set, const struct pattern *pattern,
			      bool *is_chosen)
{
	bool found = false;

	for (size_t i = 0; i < set->count; i++)
		vec_for_each(function, &set->captures[i].functions)
			if (pattern_holds(pattern, function))
				found = is_chosen[function->set_index] = true;
	return found;
}

static int fail_unmatched(const struct capture_set *set, const char *option, const char *text,
			  struct error *err)
{
	struct name_list labels = { .most = MAX_NAMES };

	if (!set->labels.count)
		return fail(
			err, -ENOENT,
			"%s chooses among timed functions, and there are none; record with -f '%s'",
			option, phrase_name(text, NAME_WIDTH).text);
	vec_for_each(label, &set->labels)
		name_list_add(&labels, *label);
	return fail(
		err, -ENOENT,
		"no timed function matches %s '%s'; give a label that 'uprof report' lists (%s), or record with -f to time another function",
		option, phrase_name(text, NAME_WIDTH).text, name_list_text(&labels).text);
}

static int choose(const struct capture_set *set, const char *option, const char *text,
		  bool *is_chosen, struct error *err)
{
	auto_cleanup(pattern_free) struct pattern pattern = { 0 };

	if (choose_by_label(set, text, is_chosen))
		return 0;
	/* What is malformed as FILE:NAME may still be the start of a label, or a glob. */
	if (pattern_parse(text, &pattern, err) == -ENOMEM)
		return -ENOMEM;
	return choose_by_pattern(set, &pattern, is_chosen) ? 0
							   : fail_unmatched(set, option, text, err);
}

int function_choice_merge(struct capture_set *set, const struct name_patterns *choice,
			  const char *option, struct error *err)
{
	auto_free bool *is_chosen = calloc(set->labels.count + 1, sizeof(*is_chosen));
	int status = is_chosen ? 0 : fail_no_memory(err);

	for (size_t i = 0; i < choice->patterns.count && !status; i++)
		status = choose(set, option, choice->patterns.items[i], is_chosen, err);
	return status ?: capture_set_merge(set, choice->patterns.count ? is_chosen : NULL, err);
}

struct phrase function_choice_labels(const struct capture_set *set)
{
	struct name_list labels = { .most = MAX_NAMES };

	vec_for_each(function, &set->merged.functions)
		name_list_add(&labels, function->label);
	return name_list_text(&labels);
}
