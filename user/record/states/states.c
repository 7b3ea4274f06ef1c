// SPDX-License-Identifier: MIT
#include "record/states/states.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/state_store.h"
#include "kernel/tracepoints.h"
#include "record/governor/budget_pauses.h"
#include "record/rows/open_spans.h"
#include "record/states/state_text.h"
#include "record/states/tracepoint_sources.h"

#define UNREAD_STATE "(unread)"

/* An open stay is kept as an open span with these values, and its key's text as its key. */
struct source {
	const struct probe_request *request;
	const struct mark *mark; /* of the first function planned, or of the tracepoint */
	const struct planned_tracepoint *tracepoint; /* or NULL */
	VEC(size_t) functions;
	int64_t key_unread_ns; /* when a hit last came for an object that is not known */
};

struct states {
	/* One of each for every state request, in their order. */
	struct source *sources;
	struct state_store *stores;
	size_t count;
	struct planned_tracepoint *tracepoints;
	struct open_spans open;
	descriptor_list links;
	uint64_t passed_over;
	int64_t passed_over_ns; /* none has been since */
	int64_t asked_ns;
};

static bool has_states(const struct record_options *options)
{
	for (size_t i = 0; i < options->request_count; i++)
		if (request_is_state(&options->requests[i]))
			return true;
	return options->tracepoint_count;
}

static void add_source(struct session *session, size_t index)
{
	const struct probe_request *request = &session->options->requests[index];
	struct states *states = session->states;
	struct source *source = &states->sources[states->count];

	source->request = request;
	states->stores[states->count++] = (struct state_store){
		.source = request->pattern,
		.key = request->key,
		.value = request->value,
		.where = request->where,
		.most_rows = MIN(session->options->limits.rows, MAX_STAYS),
	};
	if (request->kind != REQUEST_TRACEPOINT_STATE)
		return;
	source->tracepoint = &states->tracepoints[index - session->options->request_count];
	source->mark = source->tracepoint->compiled.sampling.marks.items;
}

static size_t source_of(const struct session *session, size_t request)
{
	size_t index = 0;

	while (session->states->sources[index].request != &session->options->requests[request])
		index++;
	return index;
}

int states_take_in_function(struct session *session, size_t function)
{
	vec_for_each(mark, &plan_function(session->plan, function)->sampling.marks) {
		struct source *source;

		if (!request_is_state(&session->options->requests[mark->request]))
			continue;
		source = &session->states->sources[source_of(session, mark->request)];
		source->mark = source->mark ?: mark;
		if (vec_push(&source->functions, function))
			return -ENOMEM;
	}
	return 0;
}

/* The kernel keeps only a count, so it is asked once for each batch of hits, and each tick. */
static void ask_for_passed_over(struct session *session)
{
	struct states *states = session->states;
	uint64_t count;

	if (!states->links.count)
		return;
	states->asked_ns = monotonic_ns();
	count = tracepoints_passed_over(session->tracer);
	if (count <= states->passed_over)
		return;
	states->passed_over_ns = monotonic_ns();
	states->passed_over = count;
}

static bool was_unseen(const struct session *session, const struct source *source, pid_t pid,
		       int64_t since_ns, int64_t until_ns)
{
	vec_for_each(function, &source->functions)
		if (session->functions.items[*function].trouble ||
		    budget_paused_between(session, *function, since_ns, until_ns))
			return true;
	return session_was_blind(session, pid, since_ns, until_ns);
}

/* Then this may be several stays taken for one. */
static bool may_have_missed_hit(const struct session *session, const struct open_span *open,
				int64_t end_ns, uint64_t marks_missed)
{
	const struct source *source = &session->states->sources[open->key.span];

	if (open_span_may_lack_marks(open, marks_missed, source->key_unread_ns))
		return true;
	return source->tracepoint
		       ? session->states->passed_over_ns > open->start_ns
		       : was_unseen(session, source, (pid_t)open->key.pid, open->start_ns, end_ns);
}

static uint64_t marks_missed_now(const struct session *session, const struct open_span *open)
{
	volatile const struct controls *controls = tracer_controls(session->tracer);

	if (session->states->sources[open->key.span].tracepoint)
		return controls->losses[LOSS_TRACEPOINT_HIT];
	return function_marks_missed(controls);
}

static void end_stay(struct states *states, struct open_span *open, int64_t end_ns, uint16_t flags)
{
	const struct stored_stay stay = {
		.key = string_of_sample((int64_t)open->key.parts[0]),
		.start_ns = open->start_ns,
		.end_ns = MAX(end_ns, open->start_ns),
		.pid = open->key.pid,
		.state = open->values[0].number,
		.flags = flags,
	};

	state_store_add(&states->stores[open->key.span], &stay);
	open_spans_remove(&states->open, open);
}

/* For a stay that no hit ends. */
static void abandon(struct session *session, struct open_span *open, int64_t end_ns,
		    enum state_count fate)
{
	uint16_t flags = fate == STATE_STAYS_OPEN ? STAY_IS_OPEN : STAY_IS_CUT_OFF;

	if (may_have_missed_hit(session, open, end_ns, marks_missed_now(session, open)))
		flags |= STAY_IS_UNCERTAIN;
	session->states->stores[open->key.span].counts[fate]++;
	end_stay(session->states, open, end_ns, flags);
}

static int find_state(const struct source *source, struct state_store *store,
		      const struct values *values)
{
	const enum column_type *type = &source->mark->columns.items[0].type;
	const struct sample_value *value = &values->items[source->mark->key_parts];
	size_t known = store->states.count;
	struct state_text text;
	int state;

	if (values->unread >> source->mark->key_parts & 1)
		return state_store_find_state(store, UNREAD_STATE, true);
	state_text_format(&text, value, type, 1);
	state = state_store_find_state(store, text.text, *type == COLUMN_STRING);
	if (source->tracepoint && state == (int)known && state < MAX_STATES)
		store->states.items[state].name =
			tracepoint_value_name(source->tracepoint, value->number);
	return state;
}

/* Takes the key over if it succeeds. */
static bool move_object(struct session *session, const struct span_key *key, int state,
			const struct call_record *mark)
{
	const struct sample_value value = { .number = state };
	struct states *states = session->states;
	struct open_span *open = open_spans_find(&states->open, key);
	int64_t time_ns = (int64_t)mark->head.end_ns;

	if (open && time_ns < open->start_ns)
		return false;
	if (open) {
		bool is_uncertain = may_have_missed_hit(session, open, time_ns, mark->marks_missed);

		states->stores[key->span].counts[STATE_STAYS_UNCERTAIN] += is_uncertain;
		end_stay(states, open, time_ns, is_uncertain ? STAY_IS_UNCERTAIN : 0);
	}
	if (states->open.count >= session->options->most_state_keys)
		abandon(session, TAILQ_FIRST(&states->open.by_age), time_ns, STATE_STAYS_EVICTED);
	open = open_spans_add(&states->open, key, &value, 1);
	if (!open)
		return false;
	open->start_ns = time_ns;
	open->marks_missed = mark->marks_missed;
	return true;
}

static void add_mark(struct session *session, const struct call_record *mark,
		     const struct values *values)
{
	size_t index = source_of(session, mark->head.function);
	struct state_store *store = &session->states->stores[index];
	struct source *source = &session->states->sources[index];
	struct span_key key = { .span = index, .pid = mark->head.pid };
	int64_t time_ns = (int64_t)mark->head.end_ns;
	struct pooled_string *key_text = NULL;
	int state = find_state(source, store, values);
	struct state_text text;

	session_note_time(session, time_ns);
	if (source->tracepoint && time_ns > session->states->asked_ns)
		ask_for_passed_over(session);
	store->counts[STATE_HITS]++;
	if (state >= 0 && !(values->unread & ((1U << source->mark->key_parts) - 1))) {
		state_text_format(&text, values->items, source->mark->key_types,
				  source->mark->key_parts);
		key_text = state_store_hold_key(store, text.text);
	}
	key.parts[0] = (uintptr_t)key_text;
	if (key_text && move_object(session, &key, state, mark))
		return;
	store->counts[STATE_HITS_UNUSABLE]++;
	if (key_text)
		string_pool_release(&store->keys, key_text);
	else
		source->key_unread_ns = time_ns;
}

void states_end_process(struct session *session, pid_t pid, int64_t end_ns)
{
	struct open_span *open, *next;

	if (!session->states || !session->is_armed ||
	    session->states->count == session->options->tracepoint_count)
		return;
	for (open = TAILQ_FIRST(&session->states->open.by_age); open; open = next) {
		next = TAILQ_NEXT(open, by_age);
		if ((pid_t)open->key.pid == pid && open->start_ns <= end_ns)
			abandon(session, open, end_ns, STATE_STAYS_ENDED_WITH_PROCESS);
	}
}

static int open_states(struct session *session, struct error *err)
{
	size_t count = session->options->request_count + session->options->tracepoint_count;
	struct states *states = calloc(1, sizeof(*states));
	int status;

	session->states = states;
	if (!states || open_spans_init(&states->open) ||
	    !(states->sources = calloc(count, sizeof(*states->sources))) ||
	    !(states->stores = calloc(count, sizeof(*states->stores))) ||
	    !(states->tracepoints = calloc(count, sizeof(*states->tracepoints))))
		return fail_no_memory(err);
	session->hooks.take_state_mark = add_mark;
	status = tracepoint_sources_open(session, states->tracepoints, &states->links, err);
	for (size_t i = 0; i < count && !status; i++)
		if (request_is_state(&session->options->requests[i]))
			add_source(session, i);
	return status;
}

static int run_states(struct session *session, int64_t now_ns, struct error *err)
{
	(void)now_ns;
	(void)err;
	ask_for_passed_over(session);
	return 0;
}

static void close_open_stays(struct session *session)
{
	struct open_spans *open = &session->states->open;

	while (open->count)
		abandon(session, TAILQ_FIRST(&open->by_age), session->finished_ns,
			STATE_STAYS_OPEN);
}

static void stop_states(struct session *session)
{
	ask_for_passed_over(session);
	closer_submit(session->closer, &session->states->links);
	close_open_stays(session);
}

static int save_states(struct session *session, struct error *err)
{
	const struct states *states = session->states;

	close_open_stays(session);
	if (state_stores_save(states->stores, states->count, session->recording) ||
	    recording_count_error(
		    session->recording, "tracepointPassedOver",
		    "the kernel skips a hit that interrupts a BPF program or map operation on its CPU; stays open then are uncertain",
		    states->passed_over))
		return fail_no_memory(err);
	return 0;
}

static void close_states(struct session *session)
{
	auto_free struct states *states = take_pointer(session->states);

	if (!states)
		return;
	closer_submit(session->closer, &states->links);
	vec_free(&states->links);
	for (size_t i = 0; i < states->count; i++) {
		vec_free(&states->sources[i].functions);
		state_store_free(&states->stores[i]);
	}
	for (size_t i = 0; states->tracepoints && i < session->options->tracepoint_count; i++)
		tracepoint_free(&states->tracepoints[i]);
	open_spans_free(&states->open);
	free(states->tracepoints);
	free(states->sources);
	free(states->stores);
}

const struct recorder states_recorder = {
	.is_wanted = has_states,
	.open = open_states,
	.run = run_states,
	.stop = stop_states,
	.save = save_states,
	.close = close_states,
};
