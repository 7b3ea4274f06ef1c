// SPDX-License-Identifier: MIT
#include "report/states.h"

#include "output/json_document.h"
#include "report/context.h"
#include "report/figures.h"

/* A number, unless it is text or written in hex. */
static json_t *value_json(const struct captured_state *state)
{
	char *end;
	long long number = strtoll(state->value, &end, 10);

	return state->is_text || *end ? json_text(state->value) : json_integer(number);
}

json_t *state_tally_json(const struct state_summary *summary, const struct source_summary *source,
			 const struct state_tally *tally)
{
	const struct json_member members[] = {
		{ "source", json_text(source->first->name) },
		{ "sourceIndex", json_integer(source - summary->sources.items) },
		{ "key", json_text(tally->key) },
		{ "state", value_json(tally->state) },
		{ "stateName", json_text(tally->state->name) },
		{ "count", json_exact(tally->durations.count) },
		{ "durationNs", distribution_figures_json(&tally->durations) },
		{ "open", json_exact(tally->open) },
		{ "longestOpenNs",
		  json_figure_if(tally->longest_open_ns >= 0, (double)tally->longest_open_ns) },
	};

	return json_from_members(members);
}

static json_t *source_json(const struct source_summary *source)
{
	const struct json_member members[] = {
		{ "source", json_text(source->first->name) },
		{ "key", json_text(source->first->key) },
		{ "value", json_text(source->first->value) },
		{ "where", json_text(source->first->where) },
	};
	json_t *object = json_from_members(members);
	int failed = 0;

	for (size_t i = 0; i < STATE_COUNTS; i++)
		failed |= json_object_set_new(object, state_count_keys[i],
					      json_exact(source->counts[i]));
	return json_unless_failed(object, failed);
}

static int print_tallies(FILE *to, const struct state_summary *summary, bool by_key)
{
	size_t printed = 0;

	vec_for_each(source, &summary->sources) {
		vec_for_each(tally, by_key ? &source->by_key : &source->overall) {
			if (json_print_item(to, printed++,
					    state_tally_json(summary, source, tally)))
				return -ENOMEM;
		}
	}
	return 0;
}

int states_print_json(FILE *to, const struct capture_set *set, const struct state_summary *summary)
{
	int status = context_print_json(to, set, BASIS_STATISTICS);

	for (size_t i = 0; i < summary->sources.count && !status; i++)
		status = json_print_value(to, i ? ",\n    " : ",\n  \"sources\": [\n    ",
					  source_json(&summary->sources.items[i]));
	fputs("\n  ],\n  \"overall\": [", to);
	status = status ?: print_tallies(to, summary, false);
	fputs("\n  ],\n  \"states\": [", to);
	status = status ?: print_tallies(to, summary, true);
	fputs("\n  ]\n}\n", to);
	return status;
}
