// SPDX-License-Identifier: MIT
#include "analysis/stack_profile.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "base/text.h"

#define MAX_PATHS 8000000

/* From one capture's indexes to the profile's. */
struct translation {
	struct stack_profile *profile;
	const struct stack_data *data;
	uint32_t *functions; /* one more than the index, or 0 if not yet known */
};

static void add_time(struct sampled_time *sum, struct sampled_time added)
{
	sum->samples += added.samples;
	sum->ns += added.ns;
}

static int find_function(struct translation *from, uint32_t index, uint32_t *found)
{
	struct stack_profile *profile = from->profile;
	const struct stack_data *data = from->data;
	const struct stack_function *stored = &data->functions.items[index];

	if (from->functions[index]) {
		*found = from->functions[index] - 1;
		return 0;
	}

	const struct stack_file *file = &data->files.items[stored->file];
	const struct sampled_function function = {
		.name = stack_text(data, stored->name),
		.symbol = stack_text(data, stored->symbol),
		.file = stack_text(data, file->path),
		.build_id = stack_text(data, file->build_id),
		.address = stored->address,
		.kind = stored->kind,
	};
	/* An address says nothing of the function that another build has there. */
	auto_free char *identity =
		text_format("%d/%s/%s/%s", function.kind,
			    function.kind == CODE_KIND_UNNAMED ? function.build_id : "",
			    text_base_name(function.file), function.name);
	ssize_t number = numbering_add(&profile->function_identities, identity);

	if (number < 0)
		return -ENOMEM;
	*found = number;
	from->functions[index] = *found + 1;
	return *found < profile->functions.count ? 0 : vec_push(&profile->functions, function);
}

static int extend_path(struct stack_profile *profile, uint32_t *at, uint32_t function)
{
	struct sampled_path *parent = &profile->paths.items[*at];
	enum code_kind kind = profile->functions.items[function].kind;
	uint64_t key = (uint64_t)*at << 32 | function, index = profile->paths.count;
	const struct sampled_path path = {
		.function = function,
		.parent = *at,
		.next_sibling = parent->first_child,
		.lacks_callers =
			*at ? parent->lacks_callers
			    : kind == CODE_KIND_UNKNOWN_CALLERS || kind == CODE_KIND_NOT_KEPT,
		.lacks_room = parent->lacks_room || kind == CODE_KIND_NOT_KEPT,
	};

	if (!intmap_get(&profile->path_by_parent_and_function, key, &index)) {
		parent->first_child = index;
		if (index == MAX_PATHS || vec_push(&profile->paths, path) ||
		    intmap_put(&profile->path_by_parent_and_function, key, index))
			return -ENOMEM;
	}
	*at = index;
	return 0;
}

static int extend_by_location(struct translation *from, uint32_t *path, uint32_t index)
{
	const struct stack_location *location = &from->data->locations.items[index];
	const struct stack_place *places = &from->data->places.items[location->first_place];
	size_t innermost = from->profile->query.splits_inlined ? 0 : location->place_count - 1;
	uint32_t function;

	for (size_t i = location->place_count; i-- > innermost;)
		if (find_function(from, places[i].function, &function) ||
		    extend_path(from->profile, path, function))
			return -ENOMEM;
	return 0;
}

static int add_paths(struct stack_profile *profile, const struct stack_data *data)
{
	auto_free uint32_t *functions = calloc(data->functions.count + 1, sizeof(*functions));
	auto_free uint32_t *paths = calloc(data->nodes.count, sizeof(*paths));
	auto_free bool *is_used = calloc(data->nodes.count, sizeof(*is_used));
	struct translation from = { profile, data, functions };
	double period_ns = (double)stack_period_ns(data);

	if (!functions || !paths || !is_used)
		return -ENOMEM;
	vec_for_each(total, &data->totals)
		is_used[total->node] |= total->samples > 0;
	for (size_t i = data->nodes.count; --i;)
		is_used[data->nodes.items[i].parent] |= is_used[i];
	for (size_t i = 1; i < data->nodes.count; i++) {
		paths[i] = paths[data->nodes.items[i].parent];
		if (is_used[i] &&
		    extend_by_location(&from, &paths[i], data->nodes.items[i].location))
			return -ENOMEM;
	}
	vec_for_each(total, &data->totals)
		add_time(&profile->paths.items[paths[total->node]].self,
			 (struct sampled_time){ total->samples,
						(double)total->samples * period_ns });
	return 0;
}

static int add_loss(struct stack_profile *profile, struct sampled_loss added)
{
	profile->samples_lost += added.samples;
	vec_for_each(loss, &profile->losses) {
		if (!strcmp(loss->cause, added.cause)) {
			loss->samples += added.samples;
			return 0;
		}
	}
	return vec_push(&profile->losses, added);
}

static int add_warning(struct stack_profile *profile, const char *text)
{
	for (size_t i = 0; i < profile->warnings.count; i++)
		if (!strcmp(profile->warnings.items[i], text))
			return 0;
	return vec_push(&profile->warnings, text);
}

static int add_facts(struct stack_profile *profile, const struct stack_data *data)
{
	const char *event = stack_text(data, data->event);
	bool is_first = profile->captures.count == 1;
	int status = 0;

	profile->event = is_first || text_same(profile->event, event) ? event : NULL;
	profile->frequency_hz =
		is_first || profile->frequency_hz == data->frequency_hz ? data->frequency_hz : 0;
	profile->excludes_kernel |= data->excludes_kernel;
	vec_for_each(total, &data->totals)
		profile->samples_taken += total->samples;
	vec_for_each(loss, &data->losses)
		status = status
				 ?: add_loss(profile,
					     (struct sampled_loss){ stack_text(data, loss->cause),
								    loss->samples });
	for (size_t i = 0; i < data->warnings.count; i++)
		status = status ?: add_warning(profile, stack_text(data, data->warnings.items[i]));
	return status;
}

static int add_capture(struct stack_profile *profile, const struct capture *capture,
		       struct error *err)
{
	if (vec_push(&profile->captures, (struct stack_data){ 0 }))
		return fail_no_memory(err);

	struct stack_data *data = &profile->captures.items[profile->captures.count - 1];
	int status = stack_data_read(capture, data, err);

	vec_for_each(function, &capture->functions)
		profile->includes_probes |= function->calls_seen || function->calls_filtered;
	if (!status && add_facts(profile, data))
		return fail_no_memory(err);
	if (!status && profile->query.within)
		status = stacks_keep_within(data, capture, profile->query.slower_than_ns,
					    &profile->within, err);
	vec_free(&data->timeline);
	return !status && add_paths(profile, data) ? fail_no_memory(err) : status;
}

uint32_t sampled_path_next(const struct stack_profile *profile, uint32_t at)
{
	const struct sampled_path *paths = profile->paths.items;

	if (paths[at].first_child)
		return paths[at].first_child;
	while (at != STACK_ROOT && !paths[at].next_sibling)
		at = paths[at].parent;
	return paths[at].next_sibling;
}

static int add_up(struct stack_profile *profile)
{
	struct sampled_path *paths = profile->paths.items;
	auto_free uint32_t *on_path = calloc(profile->functions.count + 1, sizeof(*on_path));

	if (!on_path)
		return -ENOMEM;
	for (size_t i = profile->paths.count; --i;) {
		add_time(&paths[i].total, paths[i].self);
		add_time(&paths[paths[i].parent].total, paths[i].total);
		profile->samples_whole += paths[i].lacks_callers ? 0 : paths[i].self.samples;
		profile->samples_not_kept += paths[i].lacks_room ? paths[i].self.samples : 0;
	}
	for (uint32_t last = STACK_ROOT, at; (at = sampled_path_next(profile, last)); last = at) {
		struct sampled_function *function = &profile->functions.items[paths[at].function];

		for (; last != paths[at].parent; last = paths[last].parent)
			on_path[paths[last].function]--;
		paths[at].is_recursive = on_path[paths[at].function]++;
		add_time(&function->self, paths[at].self);
		if (!paths[at].is_recursive)
			add_time(&function->total, paths[at].total);
	}
	return 0;
}

bool any_capture_has_stacks(const struct capture *captures, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (capture_has_stacks(&captures[i]))
			return true;
	return false;
}

int stack_profile_build(struct stack_profile *profile, const struct capture *captures, size_t count,
			const struct stack_query *query, struct error *err)
{
	int status = 0;

	*profile = (struct stack_profile){ .query = *query };
	if (!any_capture_has_stacks(captures, count))
		return fail(err, -ENOENT, "%s no stack samples; record with --sample%s",
			    count == 1 ? "this capture has" : "these captures have",
			    query->within ? " beside -f" : "");
	if (vec_push(&profile->paths, (struct sampled_path){ 0 }))
		return fail_no_memory(err);
	for (size_t i = 0; i < count && !status; i++) {
		if (capture_has_stacks(&captures[i]))
			status = add_capture(profile, &captures[i], err);
		else
			profile->captures_without_stacks++;
	}
	return !status && add_up(profile) ? fail_no_memory(err) : status;
}

void stack_profile_free(struct stack_profile *profile)
{
	vec_for_each(data, &profile->captures)
		stack_data_free(data);
	vec_free(&profile->captures);
	vec_free(&profile->functions);
	vec_free(&profile->paths);
	vec_free(&profile->losses);
	vec_free(&profile->warnings);
	numbering_free(&profile->function_identities);
	intmap_free(&profile->path_by_parent_and_function);
}

/* Functions are numbered as they are met from the root, so among equals a caller comes first. */
static int compare_functions(const void *a, const void *b, void *order)
{
	const struct sampled_function *left = *(const struct sampled_function *const *)a;
	const struct sampled_function *right = *(const struct sampled_function *const *)b;
	int by_self = THREE_WAY(right->self.ns, left->self.ns);

	if (by_self && *(const enum stack_order *)order == BY_SELF)
		return by_self;
	return THREE_WAY(right->total.ns, left->total.ns) ?: THREE_WAY(left, right);
}

const struct sampled_function **stack_profile_rank(const struct stack_profile *profile,
						   enum stack_order order)
{
	const struct sampled_function **ranked =
		calloc(profile->functions.count + 1, sizeof(const struct sampled_function *));

	if (!ranked)
		return NULL;
	for (size_t i = 0; i < profile->functions.count; i++)
		ranked[i] = &profile->functions.items[i];
	qsort_r(ranked, profile->functions.count, sizeof(const struct sampled_function *),
		compare_functions, &order);
	return ranked;
}
