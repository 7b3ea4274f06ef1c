// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "output/json_document.h"
#include "report/context.h"
#include "report/stacks.h"

static const char *const kind_names[CODE_KIND_COUNT] = {
	[CODE_KIND_SYMBOL] = "symbol",
	[CODE_KIND_UNNAMED] = "unnamed",
	[CODE_KIND_INLINED] = "inlined",
	[CODE_KIND_GENERATED] = "generated",
	[CODE_KIND_OTHER] = "other",
	[CODE_KIND_KERNEL] = "kernel",
	[CODE_KIND_UNKNOWN_CALLERS] = "unknown callers",
	[CODE_KIND_NOT_KEPT] = "not kept",
};

static json_t *text_or_null(const char *text)
{
	return json_text(*text ? text : NULL);
}

static json_t *function_json(const struct sampled_function *function)
{
	const struct json_member members[] = {
		{ "name", json_text(function->name) },
		{ "kind", json_string(kind_names[function->kind]) },
		{ "selfSamples", json_exact(function->self.samples) },
		{ "totalSamples", json_exact(function->total.samples) },
		{ "estimatedSelfNs", json_plain_figure(function->self.ns) },
		{ "estimatedTotalNs", json_plain_figure(function->total.ns) },
		{ "symbol", text_or_null(function->symbol) },
		{ "file", text_or_null(function->file) },
		{ "buildId", text_or_null(function->build_id) },
		{ "address",
		  function->address ? json_sprintf("0x%" PRIx64, function->address) : json_null() },
	};

	return json_from_members(members);
}

static json_t *within_json(const struct stack_profile *profile)
{
	const struct within_coverage *within = &profile->within;
	const struct json_member members[] = {
		{ "function", json_text(profile->query.within) },
		{ "slowerThanNs", json_figure_if(profile->query.slower_than_ns,
						 (double)profile->query.slower_than_ns) },
		{ "calls", json_exact(within->calls) },
		{ "wallNs", json_plain_figure(within->wall_ns) },
		{ "cpuNs", json_plain_figure(within->cpu_ns) },
		{ "callsWithoutRow", json_exact(within->calls_without_row) },
		{ "callsUnplaced", json_exact(within->calls_unplaced) },
		{ "callsBeforeTimeline", json_exact(within->calls_before_timeline) },
		{ "probesWereOff", json_boolean(within->has_unseen_calls) },
		{ "samplesWithoutThread", json_exact(within->samples_without_thread) },
	};

	return json_from_members(members);
}

static json_t *losses_json(const struct stack_profile *profile)
{
	json_t *losses = json_object();
	int failed = 0;

	vec_for_each(loss, &profile->losses)
		failed |= json_set_unique(losses, loss->cause, json_exact(loss->samples));
	return json_unless_failed(losses, failed);
}

static json_t *warnings_json(const struct stack_profile *profile)
{
	json_t *warnings = json_array();
	int failed = 0;

	for (size_t i = 0; i < profile->warnings.count; i++)
		failed |= json_array_append_new(warnings, json_text(profile->warnings.items[i]));
	return json_unless_failed(warnings, failed);
}

json_t *stack_facts_json(const struct stack_profile *profile)
{
	struct sampled_time time = stack_profile_time(profile);
	const struct json_member members[] = {
		{ "samples", json_exact(time.samples) },
		{ "samplesTaken", json_exact(profile->samples_taken) },
		{ "samplesWhole", json_exact(profile->samples_whole) },
		{ "samplesNotKept", json_exact(profile->samples_not_kept) },
		{ "samplesLost", json_exact(profile->samples_lost) },
		{ "lostByCause", losses_json(profile) },
		{ "estimatedCpuNs", json_plain_figure(time.ns) },
		{ "event", json_text(profile->event) },
		{ "frequencyHz",
		  json_figure_if(profile->frequency_hz, (double)profile->frequency_hz) },
		{ "excludesKernel", json_boolean(profile->excludes_kernel) },
		{ "capturesWithoutStacks", json_exact(profile->captures_without_stacks) },
		{ "within", profile->query.within ? within_json(profile) : json_null() },
		{ "warnings", warnings_json(profile) },
	};

	return json_from_members(members);
}

int stacks_print_json(FILE *to, const struct capture_set *set, const struct stack_profile *profile,
		      const struct stack_listing *listing)
{
	auto_free const struct sampled_function **ranked = stack_profile_rank(profile, BY_SELF);
	size_t printed = 0;

	if (!ranked || context_print_json(to, set, BASIS_ROWS) ||
	    json_print_value(to, ",\n  \"stacks\": ", stack_facts_json(profile)))
		return -ENOMEM;
	fputs(",\n  \"functions\": [", to);
	for (size_t i = 0; i < profile->functions.count; i++) {
		if (!stack_listing_has(listing, ranked[i]))
			continue;
		if (json_print_item(to, printed++, function_json(ranked[i])))
			return -ENOMEM;
	}
	fputs("\n  ]\n}\n", to);
	return 0;
}
