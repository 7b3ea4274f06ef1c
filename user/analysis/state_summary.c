// SPDX-License-Identifier: MIT
#include "analysis/state_summary.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "base/text.h"

/* NULL without memory. It moves when another is added. */
static struct source_summary *find_source(struct state_summary *summary,
					  const struct state_source *source)
{
	vec_for_each(known, &summary->sources)
		if (text_same(known->first->name, source->name) &&
		    text_same(known->first->key, source->key) &&
		    text_same(known->first->value, source->value) &&
		    text_same(known->first->where, source->where))
			return known;
	if (vec_push(&summary->sources, (struct source_summary){ .first = source }))
		return NULL;
	return &summary->sources.items[summary->sources.count - 1];
}

/* Likewise. */
static struct state_tally *find_tally(struct source_summary *source, const char *key,
				      const struct captured_state *state)
{
	state_tallies *tallies = key ? &source->by_key : &source->overall;
	auto_free char *identity =
		text_format("%d %s%s", key ? (int)strlen(key) : -1, key ?: "", state->value);
	ssize_t place =
		numbering_add(key ? &source->keyed_places : &source->overall_places, identity);

	if (place < 0 ||
	    ((size_t)place == tallies->count &&
	     vec_push(tallies, (struct state_tally){ key, state, .longest_open_ns = -1 })))
		return NULL;
	return &tallies->items[place];
}

static int add_durations(struct source_summary *source, const char *key,
			 const struct captured_state *state, const struct distribution *durations)
{
	struct state_tally *tally = find_tally(source, key, state);

	return tally ? distribution_merge(&tally->durations, durations) : -ENOMEM;
}

static int add_open(struct source_summary *source, const char *key,
		    const struct captured_state *state, const struct stay *stay)
{
	struct state_tally *tally = find_tally(source, key, state);

	if (!tally)
		return -ENOMEM;
	tally->open++;
	if (!(stay->flags & STAY_IS_UNCERTAIN))
		tally->longest_open_ns = MAX(tally->longest_open_ns, stay->end_ns - stay->start_ns);
	return 0;
}

static int add_source(struct state_summary *summary, const struct captured_states *states,
		      size_t index)
{
	const struct state_source *source = &states->sources.items[index];
	struct source_summary *sum = find_source(summary, source);
	int status = 0;

	if (!sum)
		return -ENOMEM;
	for (size_t i = 0; i < STATE_COUNTS; i++)
		sum->counts[i] += source->counts[i];
	vec_for_each(state, &source->states)
		status = status ?: add_durations(sum, NULL, state, &state->durations);
	vec_for_each(keyed, &source->by_key)
		status = status
				 ?: add_durations(sum, keyed->key,
						  &source->states.items[keyed->state],
						  &keyed->durations);
	for (size_t i = 0; i < states->stay_count && !status; i++) {
		const struct stay *stay = &states->stays[i];

		if ((size_t)stay->source == index && (stay->flags & STAY_IS_OPEN))
			status = add_open(sum, NULL, stay_state(states, stay), stay)
					 ?: add_open(sum, states->keys + stay->key,
						     stay_state(states, stay), stay);
	}
	return status;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct state_tally *left = a, *right = b;
	int order = left->key ? strverscmp(left->key, right->key) : 0;

	if (order)
		return order;
	if (left->durations.total != right->durations.total)
		return left->durations.total > right->durations.total ? -1 : 1;
	return strverscmp(left->state->value, right->state->value);
}

/* What follows the `FILE:` or `tracepoint:CATEGORY:` of a source. */
static const char *bare_name(const char *source)
{
	const char *name = source;

	for (const char *at = source; (at = strchr(at, ':')); at += strspn(at, ":"))
		if (at[1] != ':')
			name = at + 1;
	return name;
}

static bool is_chosen(const struct name_patterns *only, const char *source)
{
	if (!only || !only->patterns.count)
		return true;
	vec_for_each(pattern, &only->patterns)
		if (!strcmp(*pattern, source) || !fnmatch(*pattern, source, 0) ||
		    !fnmatch(*pattern, bare_name(source), 0))
			return true;
	return false;
}

int state_summary_build(struct state_summary *summary, const struct capture *captures, size_t count,
			const struct name_patterns *only, struct error *err)
{
	summary->opened = calloc(count, sizeof(*summary->opened));
	if (!summary->opened)
		return fail_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct captured_states *states = &summary->opened[summary->opened_count++];
		int status = states_open(&captures[i], states, err);

		if (status)
			return status;
		for (size_t source = 0; source < states->sources.count; source++) {
			const char *name = states->sources.items[source].name;

			if (!is_chosen(only, name))
				summary->left_out = name;
			else if (add_source(summary, states, source))
				return fail_no_memory(err);
		}
	}
	vec_for_each(source, &summary->sources) {
		vec_sort(&source->overall, compare_tallies);
		vec_sort(&source->by_key, compare_tallies);
	}
	return 0;
}

static void free_tallies(state_tallies *tallies)
{
	vec_for_each(tally, tallies)
		distribution_free(&tally->durations);
	vec_free(tallies);
}

void state_summary_free(struct state_summary *summary)
{
	vec_for_each(source, &summary->sources) {
		free_tallies(&source->overall);
		free_tallies(&source->by_key);
		numbering_free(&source->overall_places);
		numbering_free(&source->keyed_places);
	}
	vec_free(&summary->sources);
	for (size_t i = 0; i < summary->opened_count; i++)
		states_close(&summary->opened[i]);
	free(summary->opened);
}
