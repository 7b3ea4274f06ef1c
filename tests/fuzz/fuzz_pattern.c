// SPDX-License-Identifier: MIT
/* The input's first line is a pattern. It is matched against these names and any further lines. */
#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "plan/pattern.h"
#include "plan/plan.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/made_library.h"

#define MAX_FUNCTIONS 16
#define RETURN_OPCODE 0xc3

static const char *const names[] = {
	"f",
	"f.isra.0",
	"g@V1",
	"g@@V2",
	"_ZN2ns1fEi",
	"_ZN2ns1fEd",
	"_ZN3BoxIiE3getB5cxx11Ev",
	"_ZN1AclEv",
	"_ZN4core3fmt5write17h0123456789abcdefE",
	"main.(*T).run",
	"type:.eq.[2]T",
};

static const char *make_library(const line_list *lines)
{
	struct made_function functions[MAX_FUNCTIONS];
	uint8_t code[MAX_FUNCTIONS];
	size_t count = 0;

	memset(code, RETURN_OPCODE, sizeof(code));
	for (; count < ARRAY_SIZE(names); count++)
		functions[count] = (struct made_function){ names[count], count, 1 };
	for (size_t i = 1; i < lines->count && count < MAX_FUNCTIONS; i++, count++)
		functions[count] = (struct made_function){ lines->items[i], count, 1 };
	return made_library(code, sizeof(code), functions, count);
}

/* False for a path too, which could name any file on this machine. */
static bool can_be_planned(const char *text)
{
	auto_cleanup(pattern_free) struct pattern pattern;
	struct error err = { 0 };

	if (!pattern_parse(text, &pattern, &err))
		return !pattern_path(&pattern);
	require_explained(&err);
	return false;
}

static struct plan *plan_request(const struct probe_request *request, const char *library)
{
	const struct plan_options options = { request, 1, .returns = RETURNS_SITES };
	struct error err = { 0 };
	struct plan *plan;

	require(!plan_create(&options, &plan, &err) && !plan_add_file(plan, library, &err));
	if (plan_check_patterns(plan, &err))
		require_explained(&err);
	else
		require(plan_function_count(plan));
	return plan;
}

/* Others, such as two that differ only in spaces, may get labels that no pattern can tell apart. */
static bool are_linkers_names(const line_list *lines)
{
	for (size_t i = 1; i < lines->count; i++) {
		const char *name = lines->items[i];

		if (!isalpha((unsigned char)*name) && *name != '_')
			return false;
		for (; *name; name++)
			if (!isalnum((unsigned char)*name) && !strchr("_.", *name))
				return false;
	}
	return true;
}

static void require_label_selects(const struct planned_function *function, const char *library)
{
	const struct probe_request request = { .pattern = function->label };
	struct plan *plan;
	bool is_selected = false;

	require(can_be_planned(function->label));
	plan = plan_request(&request, library);
	for (size_t i = 0; i < plan_function_count(plan); i++)
		is_selected |= plan_function(plan, i)->address == function->address;
	require(is_selected);
	plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_cleanup(lines_free) line_list lines = lines_of(data, size);

	if (!lines.count || !can_be_planned(lines.items[0]))
		return 0;
	log_set_quiet(true);

	const struct probe_request request = { .pattern = lines.items[0] };
	const char *library = make_library(&lines);
	struct plan *plan = plan_request(&request, library);
	size_t count = plan_function_count(plan);

	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < i; k++)
			require(strcmp(plan_function(plan, i)->label,
				       plan_function(plan, k)->label));
	/* One label in each run is enough, and keeps a run short. */
	if (count && are_linkers_names(&lines))
		require_label_selects(plan_function(plan, size % count), library);
	plan_free(plan);
	return 0;
}
