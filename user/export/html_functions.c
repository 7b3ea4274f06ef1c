// SPDX-License-Identifier: MIT
#include "export/html_parts.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/latency_map.h"
#include "analysis/outliers.h"
#include "capture/json_values.h"
#include "capture/snapshot.h"
#include "export/html_text.h"
#include "output/json_document.h"
#include "report/budget.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/edges_spelling.h"
#include "report/functions.h"

/* Functions below these, by total time, get less detail, to keep the page small. */
#define DETAILED_FUNCTIONS 30
#define BRIEF_COLUMNS 16
#define BRIEF_SLOWEST 3
#define ARGUMENT_WIDTH 300

struct subject {
	const struct capture *capture;
	const struct captured_function *function;
	const struct included_cost *cost;
	const struct outliers *outliers;
	const struct edge_set *edges;
	bool is_detailed;
	int64_t ranking_floor_ns; /* a call this slow is among the slowest of all functions */
};

static json_t *whole(double value)
{
	return json_plain_figure(round(value));
}

static json_t *since_start(const struct capture *capture, int64_t ns)
{
	return whole((double)ns - (double)capture->started_ns);
}

static json_t *split_json(const struct call_statistics *statistics)
{
	struct time_split split = time_split_of(statistics);
	const struct json_member members[] = {
		{ "cpu", whole(split.cpu) },
		{ "runqueue", whole(split.runqueue) },
		{ "blocked", whole(split.blocked) },
		{ "other", whole(split.other) },
	};

	return json_from_members(members);
}

static json_t *call_split_json(const struct row *row)
{
	if (!row_knows_cpu(row))
		return json_null();
	return split_json(&(struct call_statistics){
		.cpu.total = row_cpu_ns(row),
		.split_wall = row_wall_ns(row),
		.runqueue = MAX(row->runqueue_ns, 0),
		.blocked = MAX(row->blocked_ns, 0),
	});
}

static json_t *probes_json(const struct included_cost *cost)
{
	if (cost->most_ns <= 0)
		return json_null();
	return json_pack("{sosb}", "ns", whole(cost->known_ns), "more", cost_may_be_more(cost));
}

static json_t *sample_json(const struct sample_column *column, const struct sample *sample)
{
	if (!sample->known)
		return json_null();
	if (sample->string)
		return json_text(phrase_name(sample->string->text, ARGUMENT_WIDTH).text);
	if (column->type == SAMPLE_KIND_UNSIGNED)
		return json_sprintf("%" PRIu64, (uint64_t)sample->number);
	return json_sprintf("%" PRId64, sample->number);
}

static json_t *arguments_json(const struct captured_function *function, const struct outlier *call)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < MIN(function->samples.count, ARRAY_SIZE(call->samples)); i++) {
		const struct sample_column *column = &function->samples.items[i];

		failed |= json_array_append_new(array,
						json_pack("[oo]", html_text(column->name),
							  sample_json(column, &call->samples[i])));
	}
	return json_unless_failed(array, failed);
}

/* The page shows a call's edges as one more argument. */
static json_t *with_edges(json_t *arguments, const struct subject *subject, const struct row *row)
{
	auto_cleanup(call_edges_free) struct call_edges taken = { 0 };
	int found = edge_set_of_call(subject->edges, subject->capture, row, &taken);

	if (found <= 0)
		return json_unless_failed(arguments, found);
	return json_unless_failed(
		arguments,
		json_array_append_new(arguments,
				      json_pack("[ss]", "edges", call_edges_text(&taken).text)));
}

static json_t *call_json(const struct subject *subject, const struct outlier *call)
{
	const struct row *row = &call->row;
	const struct json_member members[] = {
		{ "wallNs", whole((double)row_wall_ns(row)) },
		{ "probes", probes_json(&call->cost) },
		{ "inDoubt", json_boolean(call->cost.is_rank_in_doubt) },
		{ "inDoubtOverall", json_boolean(call->is_overall_rank_in_doubt) },
		{ "endNs", since_start(subject->capture, row->end_ns) },
		{ "split", call_split_json(row) },
		{ "iteration", whole(row->iteration < 0 ? NAN : (double)row->iteration) },
		{ "tid", whole((double)row->tid) },
		{ "raised", json_boolean(row->raised) },
		{ "args", with_edges(arguments_json(subject->function, call), subject, row) },
	};

	return json_from_members(members);
}

static json_t *slowest_json(const struct subject *subject)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < subject->outliers->count; i++) {
		const struct outlier *call = &subject->outliers->items[i];

		if (subject->is_detailed || i < BRIEF_SLOWEST ||
		    row_wall_ns(&call->row) >= subject->ranking_floor_ns)
			failed |= json_array_append_new(array, call_json(subject, call));
	}
	return json_unless_failed(array, failed);
}

static json_t *wall_json(const struct distribution *wall)
{
	const struct json_member members[] = {
		{ "total", whole(figure_of(wall, FIGURE_TOTAL)) },
		{ "mean", whole(figure_of(wall, FIGURE_MEAN)) },
		{ "p50", whole(figure_of(wall, FIGURE_P50)) },
		{ "p90", whole(figure_of(wall, FIGURE_P90)) },
		{ "p99", whole(figure_of(wall, FIGURE_P99)) },
		{ "p99.9", whole(figure_of(wall, FIGURE_P999)) },
		{ "max", whole(figure_of(wall, FIGURE_MAX)) },
	};

	return json_from_members(members);
}

static json_t *bins_json(const struct log_bins *bins)
{
	json_t *counts;
	int failed = 0;

	if (!bins->count)
		return json_null();
	counts = json_array();
	for (int i = 0; i < bins->count; i++)
		failed |= json_array_append_new(counts, whole((double)bins->calls[i]));
	return json_pack("{sisiso}", "first", bins->first, "perOctave", bins->per_octave, "counts",
			 json_unless_failed(counts, failed));
}

static json_t *column_json(const uint64_t calls[MAP_MAX_BINS])
{
	json_t *pairs = json_array();
	int failed = 0;

	for (int bin = 0; bin < MAP_MAX_BINS; bin++) {
		if (!calls[bin])
			continue;
		failed |= json_array_append_new(pairs, json_integer(bin));
		failed |= json_array_append_new(pairs, whole((double)calls[bin]));
	}
	return json_unless_failed(pairs, failed);
}

static json_t *timeline_json(const struct capture *capture, const struct latency_map *map)
{
	json_t *columns;
	int failed = 0;

	if (!map->columns)
		return json_null();
	columns = json_array();
	for (size_t i = 0; i < map->columns; i++)
		failed |= json_array_append_new(columns, column_json(map->calls[i]));
	return json_pack("{sososo}", "fromNs", since_start(capture, map->from_ns), "toNs",
			 whole((double)map->to_ns - (double)capture->started_ns + 1), "columns",
			 json_unless_failed(columns, failed));
}

static json_t *function_json(const struct subject *subject, const struct log_bins *bins,
			     const struct latency_map *map)
{
	const struct captured_function *function = subject->function;
	const struct call_statistics *statistics = &function->statistics;
	const struct json_member members[] = {
		{ "name", html_text(function->label) },
		{ "file", html_text(function->facts.file) },
		{ "where", html_text(function->where) },
		{ "returns", html_text(function->facts.returns) },
		{ "isSpan", json_boolean(function->kind == KIND_SPAN) },
		{ "calls", whole((double)function->calls_seen) },
		{ "rows", whole((double)function->rows_retained) },
		{ "raised", whole((double)statistics->raised) },
		{ "filtered", whole((double)function->calls_filtered) },
		{ "lost", whole((double)function->facts.calls_lost) },
		{ "open", whole((double)function->calls_open) },
		{ "costNs",
		  whole(function->facts.cost.per_call_ns ? (double)function->facts.cost.per_call_ns
							 : NAN) },
		{ "probes", probes_json(subject->cost) },
		{ "inDoubt", json_boolean(subject->cost->is_rank_in_doubt) },
		{ "nearCost", json_boolean(is_near_probe_cost(function)) },
		{ "coversAll", json_boolean(function_covers_all_calls(function)) },
		{ "wall", wall_json(&statistics->wall) },
		{ "split", statistics->cpu.count ? split_json(statistics) : json_null() },
		{ "bins", bins_json(bins) },
		{ "timeline", timeline_json(subject->capture, map) },
		{ "slowest", slowest_json(subject) },
		{ "slowestCoversAll", json_boolean(subject->outliers->cover_all_calls) },
	};

	return json_from_members(members);
}

static int append_function(json_t *array, const struct subject *subject, struct error *err)
{
	struct log_bins bins = log_bins_of(&subject->function->statistics.wall);
	struct latency_map map = {
		.from_ns = subject->outliers->first_end_ns,
		.to_ns = subject->outliers->last_end_ns,
	};

	if (bins.count && map.from_ns <= map.to_ns) {
		int status;

		map.columns = subject->is_detailed ? MAP_MAX_COLUMNS : BRIEF_COLUMNS;
		status = latency_map_fill(subject->capture, subject->function, &bins, &map, err);
		if (status)
			return status;
	}
	return json_array_append_new(array, function_json(subject, &bins, &map))
		       ? fail_no_memory(err)
		       : 0;
}

static int64_t ranking_floor_ns(const struct outliers *all, size_t count)
{
	int64_t slowest[MAX_OUTLIERS + 1] = { 0 };

	for (const struct outliers *outliers = all; outliers < all + count; outliers++) {
		for (size_t i = 0; i < outliers->count; i++) {
			int64_t wall_ns = row_wall_ns(&outliers->items[i].row);
			size_t place = MAX_OUTLIERS;

			for (; place && slowest[place - 1] < wall_ns; place--)
				slowest[place] = slowest[place - 1];
			slowest[place] = wall_ns;
		}
	}
	return slowest[MAX_OUTLIERS - 1];
}

static int append_functions(json_t *array, const struct profile *profile, struct error *err)
{
	auto_free struct outliers *outliers = calloc(profile->entered + 1, sizeof(*outliers));
	auto_cleanup(edge_set_close) struct edge_set edges = { 0 };
	struct subject subject = { .capture = profile->capture, .edges = &edges };
	int status =
		outliers ? edge_set_open(&edges, profile->capture, 1, err) : fail_no_memory(err);

	for (size_t i = 0; !status && i < profile->entered; i++)
		status = outliers_find(profile->capture, profile->functions[i], &outliers[i], err);
	status = status ?: outliers_find_costs(profile->capture, outliers, profile->entered, err);
	if (status)
		return status;
	subject.ranking_floor_ns = ranking_floor_ns(outliers, profile->entered);
	for (size_t i = 0; !status && i < profile->entered; i++) {
		subject.function = profile->functions[i];
		subject.cost = profile_cost(profile, i);
		subject.outliers = &outliers[i];
		subject.is_detailed = i < DETAILED_FUNCTIONS;
		status = append_function(array, &subject, err);
	}
	return status;
}

/* The notes of `uprof report`, one a line. */
static json_t *notes_json(const struct profile *profile)
{
	struct html_notes notes;
	int status = 0;

	if (!html_notes_open(&notes))
		return NULL;
	if (snapshot_reason(profile->capture))
		page_paragraph(&notes.page, STYLE_PLAIN, "snapshot: ", "%s; the trace went on.",
			       snapshot_reason(profile->capture));
	if (profile->count)
		functions_print_notes(&notes.page, profile);
	else
		status = context_print_coverage(&notes.page, profile->capture, BASIS_STATISTICS);
	budget_print_estimate_lines(&notes.page, profile);
	return json_unless_failed(html_notes_close(&notes), status);
}

static json_t *data_json(const struct profile *profile, json_t *functions)
{
	const struct capture *capture = profile->capture;
	const struct json_member members[] = {
		{ "program", html_text(capture->program) },
		{ "pid", whole((double)capture->pid) },
		{ "host", html_text(capture->host) },
		{ "startedAt", html_text(capture->started_at) },
		{ "comment", json_text(capture->comment ?: "") },
		{ "windowNs", since_start(capture, capture->finished_ns) },
		{ "splitsWaits", json_boolean(capture_splits_waits(capture)) },
		{ "slowestShown", json_integer(MAX_OUTLIERS) },
		{ "notes", notes_json(profile) },
		{ "functions", json_incref(functions) },

	};

	return json_from_members(members);
}

int html_functions_build(const struct capture *capture, json_t **data, struct error *err)
{
	auto_cleanup(profile_free) struct profile profile = { 0 };
	json_auto_t *functions = json_array();
	int status;

	if (!functions || profile_build(capture, &profile))
		return fail_no_memory(err);
	status = profile_find_costs(&profile, capture, 1, err)
			 ?: append_functions(functions, &profile, err);
	if (status)
		return status;
	*data = data_json(&profile, functions);
	return *data ? 0 : fail_no_memory(err);
}
