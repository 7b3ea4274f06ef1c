// SPDX-License-Identifier: MIT
#include "record/rows/spans.h"

#include <string.h>

#include "base/cleanup.h"
#include "record/governor/budget_pauses.h"
#include "record/rows/open_spans.h"
#include "record/rows/programs.h"

enum span_trouble {
	SPAN_EVICTED,
	SPAN_RESTARTED,
	SPAN_KEY_UNREAD,
	SPAN_END_WITHOUT_BEGIN,
	SPAN_CUT,
	SPAN_TROUBLES,
};

static const char *const trouble_texts[SPAN_TROUBLES][2] = {
	[SPAN_EVICTED] = { "spanEvicted",
			   "over 65,536 spans (or 16M) were open, so the oldest was dropped; check that both ends have the same --key" },
	[SPAN_RESTARTED] = { "spanRestarted",
			     "a key began again before it had ended, so the earlier span was dropped; check --key and --end" },
	[SPAN_KEY_UNREAD] = { "spanKeyUnread", "the memory that --key names could not be read" },
	[SPAN_END_WITHOUT_BEGIN] = { "spanEndWithoutBegin",
				     "it began before the probes were live or in a pause, was evicted or failed --where; or the two keys differ" },
	[SPAN_CUT] = { "spanCutByBudget",
		       "the span was open when --budget paused one of its ends; such spans tend to be long, so the slow tail may be understated" },
};

struct span {
	const char *name;
	/* Of the first function planned for each end. */
	const struct mark *begin;
	const struct mark *end;
	size_t begin_function;
	VEC(size_t) functions; /* of both ends */
	uint64_t begun;
	uint64_t lost;
	uint64_t filtered;
	int64_t end_unread_ns; /* the latest end whose key could not be read */
};

struct spans {
	VEC(struct span) all; /* numbered as in the recording */
	size_t *span_of_request;
	struct open_spans open;
	uint64_t troubles[SPAN_TROUBLES];
};

static size_t find_span(const struct spans *spans, const char *name)
{
	size_t index = 0;

	while (index < spans->all.count && strcmp(spans->all.items[index].name, name))
		index++;
	return index;
}

int spans_create(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	struct spans *spans = calloc(1, sizeof(*spans));

	session->spans = spans;
	if (!spans || open_spans_init(&spans->open) ||
	    !(spans->span_of_request = calloc(options->request_count, sizeof(size_t))))
		return fail_no_memory(err);
	for (size_t i = 0; i < options->request_count; i++) {
		const char *name = options->requests[i].span;

		if (!name)
			continue;
		spans->span_of_request[i] = find_span(spans, name);
		if (spans->span_of_request[i] == spans->all.count &&
		    (vec_push(&spans->all, (struct span){ .name = name }) ||
		     recording_add_function(session->recording, name)))
			return fail_no_memory(err);
	}
	session->span_count = spans->all.count;
	return 0;
}

void spans_free(struct spans *spans)
{
	if (!spans)
		return;
	open_spans_free(&spans->open);
	vec_for_each(span, &spans->all)
		vec_free(&span->functions);
	vec_free(&spans->all);
	free(spans->span_of_request);
	free(spans);
}

static int shape_span(struct session *session, size_t index)
{
	const struct span *span = &session->spans->all.items[index];
	const struct mark *marks[] = { span->begin, span->end };
	struct function_shape shape = { .kind = KIND_SPAN };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		for (size_t column = 0; marks[i] && column < marks[i]->columns.count; column++)
			programs_add_column(&shape, &marks[i]->columns.items[column]);
	return recording_shape_function(session->recording, index, &shape);
}

int spans_take_in_function(struct session *session, size_t function, struct error *err)
{
	const struct planned_function *planned = plan_function(session->plan, function);
	struct spans *spans = session->spans;

	if (find_span(spans, planned->label) < spans->all.count)
		return fail(err, -EINVAL,
			    "the span '%s' has the name of a probed function; give it another",
			    planned->label);
	vec_for_each(mark, &planned->sampling.marks) {
		size_t index = spans->span_of_request[mark->request];
		bool is_begin =
			session->options->requests[mark->request].kind == REQUEST_SPAN_BEGIN;
		struct span *span;

		if (!session->options->requests[mark->request].span)
			continue;
		span = &spans->all.items[index];
		if (vec_push(&span->functions, function))
			return fail_no_memory(err);
		if (is_begin ? span->begin : span->end)
			continue;
		*(is_begin ? &span->begin : &span->end) = mark;
		if (is_begin)
			span->begin_function = function;
		if (span->begin && span->end && shape_span(session, index))
			return fail_no_memory(err);
	}
	return 0;
}

static void drop(struct spans *spans, struct open_span *open, enum span_trouble trouble)
{
	spans->all.items[open->key.span].lost++;
	spans->troubles[trouble]++;
	open_spans_remove(&spans->open, open);
}

/* Then its end may have been missed, and a later one be another span's. */
static bool is_cut(const struct session *session, const struct open_span *open, int64_t now_ns)
{
	if (!budget_has_paused(session))
		return false;
	vec_for_each(function, &session->spans->all.items[open->key.span].functions)
		if (budget_paused_between(session, *function, open->start_ns, now_ns))
			return true;
	return false;
}

static void begin_span(struct spans *spans, const struct span_key *key,
		       const struct call_record *mark, int64_t iteration,
		       const struct values *columns)
{
	struct open_span *open = open_spans_find(&spans->open, key);

	if (open)
		drop(spans, open, SPAN_RESTARTED);
	open = open_spans_add(&spans->open, key, columns->items, columns->count);
	if (!open) {
		spans->all.items[key->span].lost++;
		spans->troubles[SPAN_EVICTED]++;
		return;
	}
	open->start_ns = (int64_t)mark->start_ns;
	open->marks_missed = mark->marks_missed;
	open->iteration = iteration;
	open->tid = mark->head.tid;
	open->unread = columns->unread & ((1U << columns->count) - 1);
	while ((open = open_spans_to_evict(&spans->open)))
		drop(spans, open, SPAN_EVICTED);
}

static struct row row_of(const struct open_span *open)
{
	return (struct row){
		.tid = open->tid,
		.pid = open->key.pid,
		.iteration = open->iteration,
		.start_ns = open->start_ns,
		.flags = ROW_CPU_UNKNOWN,
	};
}

static void end_span(struct session *session, const struct open_span *open,
		     const struct call_record *mark, const struct values *columns)
{
	struct span *span = &session->spans->all.items[open->key.span];
	int64_t end_ns = (int64_t)mark->head.end_ns;
	int64_t slower_than_ns = session->options->slower_than_ns;
	struct values all = {
		.count = open->value_count + columns->count,
		.unread = open->unread | columns->unread << open->value_count,
	};
	struct row row = row_of(open);

	if (slower_than_ns && end_ns - open->start_ns <= slower_than_ns) {
		span->filtered++;
		return;
	}
	memcpy(all.items, open->values, open->value_count * sizeof(all.items[0]));
	memcpy(all.items + open->value_count, columns->items,
	       columns->count * sizeof(all.items[0]));
	row.end_ns = end_ns;
	row.flags |= values_unread_flags(&all);
	/* With its own end and the next begin both lost, this would be two spans taken for one. */
	if (open_span_may_lack_marks(open, mark->marks_missed, span->end_unread_ns) ||
	    session_was_blind(session, (pid_t)open->key.pid, open->start_ns, end_ns))
		row.flags |= ROW_PAIRING_UNCERTAIN;
	recording_add_sampled_row(session->recording, open->key.span, &row, all.items);
	session_note_if_slow(session, open->key.span, &row);
}

/* Splits a mark's values into its key and its columns. Returns false if the key is unread. */
static bool split_values(const struct values *values, size_t key_parts, struct span_key *key,
			 struct values *columns)
{
	for (size_t i = 0; i < key_parts; i++)
		key->parts[i] = values->items[i].number;
	columns->count = values->count - key_parts;
	columns->unread = values->unread >> key_parts;
	memcpy(columns->items, values->items + key_parts,
	       columns->count * sizeof(values->items[0]));
	return !(values->unread & ((1U << key_parts) - 1));
}

void spans_add_mark(struct session *session, const struct call_record *mark, int64_t iteration,
		    const struct values *values)
{
	struct spans *spans = session->spans;
	size_t request = mark->head.function;
	bool is_begin = session->options->requests[request].kind == REQUEST_SPAN_BEGIN;
	struct span_key key = { spans->span_of_request[request],
				mark->head.pid,
				{ mark->head.tid } };
	struct span *span = &spans->all.items[key.span];
	struct open_span *open;
	struct values columns;

	session_note_time(session, (int64_t)mark->head.end_ns);
	span->begun += is_begin;
	if (!split_values(values, (is_begin ? span->begin : span->end)->key_parts, &key,
			  &columns)) {
		spans->troubles[SPAN_KEY_UNREAD]++;
		span->lost += is_begin;
		if (!is_begin)
			span->end_unread_ns = (int64_t)mark->head.end_ns;
		return;
	}
	open = open_spans_find(&spans->open, &key);
	if (open && is_cut(session, open, (int64_t)mark->head.end_ns)) {
		drop(spans, open, SPAN_CUT);
		if (is_begin)
			begin_span(spans, &key, mark, iteration, &columns);
	} else if (is_begin) {
		begin_span(spans, &key, mark, iteration, &columns);
	} else if (open) {
		end_span(session, open, mark, &columns);
		open_spans_remove(&spans->open, open);
	} else {
		spans->troubles[SPAN_END_WITHOUT_BEGIN]++;
	}
}

void spans_end_process(struct session *session, pid_t pid, int64_t end_ns)
{
	if (session->spans)
		open_spans_end_process(&session->spans->open, pid, end_ns);
}

static int describe_span(struct session *session, size_t index)
{
	const struct span *span = &session->spans->all.items[index];
	struct function_facts facts = {
		.symbol = span->name,
		.file = "",
		.returns = "span",
		.returns_reason = "paired by key",
		.calls_lost = span->lost,
		.calls_filtered = span->filtered,
	};

	if (span->begin) {
		const struct planned_function *begin =
			plan_function(session->plan, span->begin_function);
		const struct planned_file *file = plan_file(session->plan, begin->file);

		facts.file = file->path;
		facts.build_id = file->build_id;
		facts.address = begin->address;
		/* The beginning function's probes fall inside the span. */
		facts.cost = calibration_cost_of(&session->calibration, begin);
		facts.cost.in_row_ns = facts.cost.per_call_ns;
	}
	if (!recording_calls_seen(session->recording, index) && !span->filtered)
		facts.note = "no begin met an end with the same key";
	if (!(span->begin && span->end) && shape_span(session, index))
		return -ENOMEM;
	return recording_describe_function(session->recording, index, &facts);
}

struct span_origin spans_origin(const struct session *session, size_t index)
{
	const struct span *span = &session->spans->all.items[index];

	return (struct span_origin){ span->name, span->begin ? span->begin_function : SIZE_MAX,
				     span->begun };
}

static void drop_cut_spans(struct session *session)
{
	struct open_span *open = TAILQ_FIRST(&session->spans->open.by_age);

	while (open) {
		struct open_span *next = TAILQ_NEXT(open, by_age);

		if (is_cut(session, open, session->finished_ns))
			drop(session->spans, open, SPAN_CUT);
		open = next;
	}
}

int spans_close_books(struct session *session)
{
	const struct spans *spans = session->spans;
	const struct open_span *open;
	int status = 0;

	drop_cut_spans(session);
	open = TAILQ_FIRST(&spans->open.by_age);
	for (size_t i = 0; i < spans->all.count && !status; i++)
		status = describe_span(session, i);
	for (; open && !status; open = TAILQ_NEXT(open, by_age)) {
		const struct row row = row_of(open);

		status = recording_add_open_call(session->recording, open->key.span, &row);
	}
	for (size_t i = 0; i < SPAN_TROUBLES && !status; i++)
		if (spans->troubles[i])
			status = recording_count_error(session->recording, trouble_texts[i][0],
						       trouble_texts[i][1], spans->troubles[i]);
	return status;
}
