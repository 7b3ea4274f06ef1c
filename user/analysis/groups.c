// SPDX-License-Identifier: MIT
#include "analysis/groups.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/intmap.h"
#include "base/sorted.h"
#include "capture/string_pool.h"

/* A distribution takes a kilobyte or more, so a group's first calls are only listed. */
#define CALLS_LISTED 64
#define NO_COLUMN SIZE_MAX

static const char *const source_names[] = {
	[GROUP_BY_THREAD] = "thread",
	[GROUP_BY_PROCESS] = "process",
	[GROUP_BY_ITERATION] = "iteration",
	[GROUP_BY_RETURN_VALUE] = "returnValue",
};

struct group_timing {
	int64_t wall_ns;
	int64_t cpu_ns;	 /* negative if unknown */
	size_t previous; /* its index plus one, or 0 */
};

struct sorter {
	struct grouping *grouping;
	const struct capture_set *set;
	struct cost_ledger ledger; /* an account for each group */
	struct intmap places;
	const struct capture *capture;
	VEC(size_t) columns;	     /* for each of its functions */
	VEC(uint64_t) string_hashes; /* for each of its strings */
};

static void sorter_free(struct sorter *sorter)
{
	cost_ledger_free(&sorter->ledger);
	intmap_free(&sorter->places);
	vec_free(&sorter->columns);
	vec_free(&sorter->string_hashes);
}

static size_t column_index(const struct captured_function *function, const char *name)
{
	for (size_t i = 0; i < function->samples.count; i++)
		if (!strcmp(function->samples.items[i].name, name))
			return i;
	return NO_COLUMN;
}

static int fail_unknown_column(const struct capture *merged, const char *name, struct error *err)
{
	json_auto_t *seen = json_object();
	char names[1024] = "";

	vec_for_each(function, &merged->functions) {
		vec_for_each(column, &function->samples) {
			size_t used = strlen(names);

			if (json_object_get(seen, column->name))
				continue;
			if (json_object_set_new(seen, column->name, json_true()))
				return fail_no_memory(err);
			snprintf(names + used, sizeof(names) - used, "%s, ", column->name);
		}
	}
	return fail(
		err, -ENOENT,
		"there is no column '%s' to group by; choose from %sthread, process, iteration and returnValue, or record it with -a",
		name, names);
}

/* A sample column wins over one of ours with the same name. */
static int find_source(struct grouping *grouping, const struct capture *merged, struct error *err)
{
	struct capture *scope = &grouping->scope.merged;

	vec_for_each(function, &merged->functions)
		if (column_index(function, grouping->column) != NO_COLUMN &&
		    vec_push(&scope->functions, *function))
			return fail_no_memory(err);
	if (scope->functions.count)
		return 0;
	for (size_t source = GROUP_BY_THREAD; source < ARRAY_SIZE(source_names); source++)
		if (!strcmp(grouping->column, source_names[source]))
			grouping->source = source;
	if (grouping->source == GROUP_BY_SAMPLE)
		return fail_unknown_column(merged, grouping->column, err);
	vec_for_each(function, &merged->functions)
		if (vec_push(&scope->functions, *function))
			return fail_no_memory(err);
	return 0;
}

static struct group_key key_of(const struct sorter *sorter,
			       const struct captured_function *function,
			       const struct stored_row *row, size_t column)
{
	const struct capture *capture = sorter->capture;
	struct group_key key = { merged_function(sorter->set, function), capture,
				 .value.known = true };
	bool is_signed = true;

	switch (sorter->grouping->source) {
	case GROUP_BY_SAMPLE:
		key.capture = NULL;
		key.value = row_sample(capture, function, row, column);
		is_signed = function->samples.items[column].type == SAMPLE_KIND_SIGNED;
		break;
	case GROUP_BY_THREAD:
		key.value.number = row->base.tid;
		key.pid = row->base.pid ?: capture->pid;
		break;
	case GROUP_BY_PROCESS:
		key.value.number = row->base.pid ?: capture->pid;
		break;
	case GROUP_BY_ITERATION:
		key.value.number = row->base.iteration;
		break;
	case GROUP_BY_RETURN_VALUE:
		key.capture = NULL;
		key.value.known = row_knows_return_value(&row->base) && !capture->from_observer;
		key.value.number = key.value.known ? row->base.return_value : 0;
		break;
	}
	key.is_negative = is_signed && key.value.number < 0;
	return key;
}

static bool same_string(const struct captured_string *left, const struct captured_string *right)
{
	return left == right ||
	       (left && right && left->length == right->length && left->is_cut == right->is_cut &&
		!memcmp(left->bytes, right->bytes, left->length));
}

static bool same_key(const struct group_key *left, const struct group_key *right)
{
	if (left->function != right->function || left->capture != right->capture ||
	    left->pid != right->pid || left->is_negative != right->is_negative ||
	    left->value.known != right->value.known)
		return false;
	if (left->value.string || right->value.string)
		return same_string(left->value.string, right->value.string);
	return left->value.number == right->value.number;
}

static int find_group(struct sorter *sorter, const struct group_key *key, uint64_t *place)
{
	struct grouping *grouping = sorter->grouping;
	uint64_t hash = key->value.string ? sorter->string_hashes.items[key->value.number]
					  : (uint64_t)key->value.number;

	hash = (hash * HASH_MULTIPLIER + (uintptr_t)key->function) * HASH_MULTIPLIER +
	       (uintptr_t)key->capture;
	for (; intmap_get(&sorter->places, hash, place); hash++)
		if (same_key(&grouping->groups.items[*place].key, key))
			return 0;
	*place = grouping->groups.count;
	if (vec_push(&grouping->groups, (struct group){ .key = *key }) ||
	    cost_ledger_open(&sorter->ledger, 0))
		return -ENOMEM;
	return intmap_put(&sorter->places, hash, *place);
}

static int add_timing(struct group_times *times, const struct group_timing *timing)
{
	if (distribution_add(&times->wall, timing->wall_ns))
		return -ENOMEM;
	return timing->cpu_ns < 0 ? 0 : distribution_add(&times->cpu, timing->cpu_ns);
}

static int time_call(struct grouping *grouping, struct group *group, const struct row *row)
{
	struct group_timing timing = {
		.wall_ns = row_wall_ns(row),
		.cpu_ns = row_knows_cpu(row) ? row_cpu_ns(row) : -1,
		.previous = group->latest_timing,
	};

	group->total_ns += (uint64_t)timing.wall_ns;
	if (group->calls <= CALLS_LISTED) {
		group->latest_timing = grouping->timings.count + 1;
		return vec_push(&grouping->timings, timing);
	}
	if (!group->later_times)
		group->later_times = calloc(1, sizeof(*group->later_times));
	return group->later_times ? add_timing(group->later_times, &timing) : -ENOMEM;
}

static int sort_row(void *context, const struct captured_function *function,
		    const struct stored_row *row, size_t *account)
{
	struct sorter *sorter = context;
	size_t column = sorter->columns.items[function - sorter->capture->functions.items];
	struct group_key key;
	struct group *group;
	uint64_t place;

	if (column == NO_COLUMN)
		return 0;
	key = key_of(sorter, function, row, column);
	if (find_group(sorter, &key, &place))
		return -ENOMEM;
	*account = place;
	group = &sorter->grouping->groups.items[place];
	group->calls++;
	group->raised += row->base.raised != 0;
	if (!row_knows_wall(&row->base))
		return 0;
	group->cost.known_ns += own_cost_ns(function);
	return time_call(sorter->grouping, group, &row->base);
}

static int sort_capture(struct sorter *sorter, const struct capture *capture, struct error *err)
{
	const struct grouping *grouping = sorter->grouping;

	sorter->capture = capture;
	sorter->columns.count = 0;
	sorter->string_hashes.count = 0;
	vec_for_each(function, &capture->functions) {
		size_t column = grouping->source == GROUP_BY_SAMPLE
					? column_index(function, grouping->column)
					: 0;

		if (vec_push(&sorter->columns,
			     merged_function(sorter->set, function) ? column : NO_COLUMN))
			return fail_no_memory(err);
	}
	vec_for_each(string, &capture->strings)
		if (vec_push(&sorter->string_hashes, string_hash(string->bytes, string->length)))
			return fail_no_memory(err);
	return cost_ledger_add(&sorter->ledger, capture, sort_row, sorter, err);
}

static int compare_groups(const void *left_pointer, const void *right_pointer)
{
	const struct group *left = left_pointer;
	const struct group *right = right_pointer;

	if (left->total_ns != right->total_ns)
		return left->total_ns > right->total_ns ? -1 : 1;
	return THREE_WAY(right->latest_timing, left->latest_timing);
}

static void rank_groups(struct grouping *grouping, const struct cost_ledger *ledger)
{
	struct group *groups = grouping->groups.items;
	double best_below = -INFINITY;

	if (!grouping->groups.count)
		return;
	for (size_t i = 0; i < grouping->groups.count; i++)
		groups[i].cost = cost_ledger_settle(ledger, i, groups[i].cost.known_ns,
						    (double)groups[i].total_ns);
	qsort(groups, grouping->groups.count, sizeof(*groups), compare_groups);
	for (size_t i = grouping->groups.count; i--;)
		cost_judge_rank(&groups[i].cost, (double)groups[i].total_ns, &best_below);
}

int grouping_build(struct grouping *grouping, const struct capture_set *set, const char *column,
		   struct error *err)
{
	auto_cleanup(sorter_free) struct sorter sorter = { .grouping = grouping, .set = set };
	int status;

	*grouping = (struct grouping){ .column = column, .scope = *set };
	memset(&grouping->scope.merged.functions, 0, sizeof(grouping->scope.merged.functions));
	status = find_source(grouping, &set->merged, err);
	for (size_t i = 0; i < set->count && !status; i++)
		status = sort_capture(&sorter, &set->captures[i], err);
	if (!status)
		rank_groups(grouping, &sorter.ledger);
	return status;
}

void grouping_free(struct grouping *grouping)
{
	vec_for_each(group, &grouping->groups) {
		if (group->later_times)
			group_times_free(group->later_times);
		free(group->later_times);
	}
	vec_free(&grouping->groups);
	vec_free(&grouping->timings);
	vec_free(&grouping->scope.merged.functions);
}

int group_times_of(const struct grouping *grouping, const struct group *group,
		   struct group_times *times)
{
	const struct group_timing *timings = grouping->timings.items;

	*times = (struct group_times){ 0 };
	for (size_t at = group->latest_timing; at; at = timings[at - 1].previous)
		if (add_timing(times, &timings[at - 1]))
			return -ENOMEM;
	if (!group->later_times)
		return 0;
	return distribution_merge(&times->wall, &group->later_times->wall)
		       ?: distribution_merge(&times->cpu, &group->later_times->cpu);
}

void group_times_free(struct group_times *times)
{
	distribution_free(&times->wall);
	distribution_free(&times->cpu);
}
