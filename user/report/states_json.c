// SPDX-License-Identifier: MIT
#include "report/states.h"

#include <limits.h>

#include "base/text.h"
#include "output/json_document.h"
#include "report/context.h"
#include "report/figures.h"

#define MOST_HTML_ROWS 2000

/* A number, unless it is text or written in hex. */
static json_t *value_json(const struct captured_state *state)
{
	char *end;
	long long number = strtoll(state->value, &end, 10);

	return state->is_text || *end ? json_text(state->value) : json_integer(number);
}

static json_t *tally_json(const struct state_summary *summary, const struct source_summary *source,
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
	const char *before = "\n    ";

	vec_for_each(source, &summary->sources) {
		vec_for_each(tally, by_key ? &source->by_key : &source->overall) {
			if (json_print_value(to, before, tally_json(summary, source, tally)))
				return -ENOMEM;
			before = ",\n    ";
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

static json_t *printable(const char *text)
{
	auto_free char *safe = text_printable(text);

	return json_string(safe);
}

static json_t *html_rows(const struct state_summary *summary, const struct source_summary *source,
			 const state_tallies *tallies)
{
	json_t *rows = json_array();
	int failed = 0;

	for (size_t i = 0; i < tallies->count && i < MOST_HTML_ROWS; i++) {
		const struct state_tally *tally = &tallies->items[i];
		json_t *row = tally_json(summary, source, tally);

		failed |= json_object_set_new(row, "key", printable(tally->key ?: ""));
		failed |= json_object_set_new(row, "state", printable(state_label(tally->state)));
		failed |= json_array_append_new(rows, row);
	}
	return json_unless_failed(rows, failed);
}

static json_t *html_notes(const struct source_summary *source)
{
	auto_free char *text = NULL;
	size_t length;
	struct page page = { .to = open_memstream(&text, &length), .width = INT_MAX };

	if (!page.to)
		return NULL;
	states_print_notes(&page, source);
	if (source->by_key.count > MOST_HTML_ROWS)
		page_paragraph(&page, STYLE_PLAIN, "", "The table by key has the first %s of %s.",
			       format_count(MOST_HTML_ROWS).text,
			       phrase_count(source->by_key.count, "row").text);
	return fclose(page.to) ? NULL : json_text(text);
}

int states_add_html_data(const struct capture *capture, json_t *data, struct error *err)
{
	auto_cleanup(state_summary_free) struct state_summary summary = { 0 };
	json_auto_t *sources = json_array();
	int status = state_summary_build(&summary, capture, 1, err);

	if (status)
		return status;
	vec_for_each(source, &summary.sources) {
		const struct json_member members[] = {
			{ "heading", printable(states_heading(source).text) },
			{ "hasKey", json_boolean(source->first->key) },
			{ "notes", html_notes(source) },
			{ "overall", html_rows(&summary, source, &source->overall) },
			{ "byKey", html_rows(&summary, source, &source->by_key) },
		};

		status |= json_array_append_new(sources, json_from_members(members));
	}
	return status || json_object_set(data, "states", sources) ? fail_no_memory(err) : 0;
}
