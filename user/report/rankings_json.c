// SPDX-License-Identifier: MIT
#include "report/rankings.h"

#include "output/json_document.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/edges_spelling.h"
#include "report/figures.h"

static json_t *value_json(const struct sample *value, bool is_signed)
{
	if (!value->known)
		return json_null();
	if (value->string)
		return json_text(value->string->text);
	return is_signed ? json_exact_signed(value->number) : json_exact((uint64_t)value->number);
}

static bool is_cut(const struct sample *value)
{
	return value->string && value->string->is_cut;
}

static json_t *arguments_json(const struct slow_call *call)
{
	json_t *arguments = json_object();
	int failed = 0;

	for (size_t i = 0; i < call->function->samples.count; i++) {
		const struct sample_column *column = &call->function->samples.items[i];

		failed |= json_object_set_new(
			arguments, column->name,
			value_json(&call->samples[i], column->type == SAMPLE_KIND_SIGNED));
	}
	return json_unless_failed(arguments, failed);
}

static json_t *cut_arguments_json(const struct slow_call *call)
{
	json_t *names = json_array();
	int failed = 0;

	for (size_t i = 0; i < call->function->samples.count; i++)
		if (is_cut(&call->samples[i]))
			failed |= json_array_append_new(
				names, json_text(call->function->samples.items[i].name));
	return json_unless_failed(names, failed);
}

static json_t *with_edges(json_t *object, const struct edge_set *set, const struct slow_call *call)
{
	auto_cleanup(call_edges_free) struct call_edges taken = { 0 };
	int found = edge_set_of_call(set, call->capture, &call->row, &taken);

	if (found <= 0)
		return json_unless_failed(object, found);
	return json_unless_failed(
		object,
		json_object_set_new(object, "edges", call_edge_ids_json(&taken))
			?: json_object_set_new(object, "edgeFlags", call_edge_flags_json(&taken)));
}

static json_t *slow_call_json(const struct slowest *slowest, const struct slow_call *call)
{
	const struct capture_set *set = slowest->set;
	const struct row *row = &call->row;
	struct time_split split = time_split_of_call(call->capture, row);
	const struct json_member members[] = {
		{ "function", json_text(merged_function(set, call->function)->label) },
		{ "wallNs", json_plain_figure((double)row_wall_ns(row)) },
		{ "cpuNs", json_plain_figure(split.cpu) },
		{ "runqueueNs", json_plain_figure(split.runqueue) },
		{ "blockedNs", json_plain_figure(split.blocked) },
		{ "otherNs", json_plain_figure(split.other) },
		{ "iteration", json_exact_signed(row->iteration) },
		{ "args", arguments_json(call) },
		{ "argsCut", cut_arguments_json(call) },
		{ "raised", json_boolean(row->raised) },
		{ "capture", json_integer(call->capture - set->captures) },
		{ "pid", json_exact_signed(row->pid ?: call->capture->pid) },
		{ "tid", json_exact_signed(row->tid) },
		{ "threadName", json_text(capture_thread_name(call->capture, row->tid)) },
		{ "sequence", json_exact_signed(row->sequence) },
		{ "startMonoNs", json_exact_signed(row->start_ns) },
		{ "startNs", json_exact_signed(row->start_ns - call->capture->started_ns) },
		{ "includedProbeCost", included_cost_json(&call->cost) },
		{ "rankInDoubt", json_boolean(call->cost.is_rank_in_doubt) },
	};

	return with_edges(json_from_members(members), &slowest->edges, call);
}

int slowest_print_json(FILE *to, const struct slowest *slowest)
{
	if (context_print_json(to, slowest->set, slowest->basis))
		return -ENOMEM;
	fprintf(to, ",\n  \"certainRanks\": %zu,\n  \"calls\": [", slowest->certain);
	for (size_t i = 0; i < slowest->calls.count; i++)
		if (json_print_item(to, i, slow_call_json(slowest, &slowest->calls.items[i])))
			return -ENOMEM;
	fputs("\n  ]\n}\n", to);
	return 0;
}

static json_t *group_json(const struct grouping *grouping, const struct group *group,
			  const struct group_times *times)
{
	const struct group_key *key = &group->key;
	bool is_task = grouping->source == GROUP_BY_THREAD || grouping->source == GROUP_BY_PROCESS;
	const struct json_member members[] = {
		{ "function", json_text(key->function->label) },
		{ "value", value_json(&key->value, key->is_negative) },
		{ "cut", json_boolean(is_cut(&key->value)) },
		{ "capture", key->capture ? json_integer(key->capture - grouping->scope.captures)
					  : json_null() },
		{ "threadName",
		  json_text(is_task ? capture_thread_name(key->capture, key->value.number)
				    : NULL) },
		{ "calls", json_exact(group->calls) },
		{ "raised", json_exact(group->raised) },
		{ "wallNs", distribution_figures_json(&times->wall) },
		{ "cpuNs", distribution_figures_json(&times->cpu) },
		{ "includedProbeCost", included_cost_json(&group->cost) },
		{ "rankInDoubt", json_boolean(group->cost.is_rank_in_doubt) },
	};

	return json_from_members(members);
}

int groups_print_json(FILE *to, const struct grouping *grouping)
{
	if (context_print_json(to, &grouping->scope, BASIS_ROWS) ||
	    json_print_value(to, ",\n  \"by\": ", json_text(grouping->column)))
		return -ENOMEM;
	fputs(",\n  \"groups\": [", to);
	for (size_t i = 0; i < grouping->groups.count; i++) {
		auto_cleanup(group_times_free) struct group_times times = { 0 };
		const struct group *group = &grouping->groups.items[i];

		if (group_times_of(grouping, group, &times) ||
		    json_print_item(to, i, group_json(grouping, group, &times)))
			return -ENOMEM;
	}
	fputs("\n  ]\n}\n", to);
	return 0;
}
