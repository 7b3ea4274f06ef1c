// SPDX-License-Identifier: MIT
#include "export/html_parts.h"

#include "capture/json_values.h"
#include "export/html_text.h"
#include "report/states.h"

#define MAX_ROWS 2000

static json_t *rows_json(const struct state_summary *summary, const struct source_summary *source,
			 const state_tallies *tallies)
{
	json_t *rows = json_array();
	int failed = 0;

	for (size_t i = 0; i < tallies->count && i < MAX_ROWS; i++) {
		const struct state_tally *tally = &tallies->items[i];
		json_t *row = state_tally_json(summary, source, tally);

		failed |= json_object_set_new(row, "key", html_text(tally->key ?: ""));
		failed |= json_object_set_new(row, "state", html_text(state_label(tally->state)));
		failed |= json_array_append_new(rows, row);
	}
	return json_unless_failed(rows, failed);
}

static json_t *notes_json(const struct source_summary *source)
{
	struct html_notes notes;

	if (!html_notes_open(&notes))
		return NULL;
	states_print_notes(&notes.page, source);
	if (source->by_key.count > MAX_ROWS)
		page_paragraph(&notes.page, STYLE_PLAIN, "",
			       "The table by key has the first %s of %s.",
			       format_count(MAX_ROWS).text,
			       phrase_count(source->by_key.count, "row").text);
	return html_notes_close(&notes);
}

int html_states_build(const struct capture *capture, json_t **states, struct error *err)
{
	auto_cleanup(state_summary_free) struct state_summary summary = { 0 };
	json_auto_t *sources = json_array();
	int status = state_summary_build(&summary, capture, 1, NULL, err);

	if (status)
		return status;
	vec_for_each(source, &summary.sources) {
		const struct json_member members[] = {
			{ "heading", html_text(states_heading(source).text) },
			{ "hasKey", json_boolean(source->first->key) },
			{ "notes", notes_json(source) },
			{ "overall", rows_json(&summary, source, &source->overall) },
			{ "byKey", rows_json(&summary, source, &source->by_key) },
		};

		status |= json_array_append_new(sources, json_from_members(members));
	}
	if (status || !sources)
		return fail_no_memory(err);
	*states = take_pointer(sources);
	return 0;
}
