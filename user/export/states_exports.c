// SPDX-License-Identifier: MIT
#include "export/states_exports.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/states.h"
#include "export/csv.h"
#include "export/trace.h"
#include "output/json_stream.h"

/* Viewers have tracks only for threads, so these get ids that Linux never gives out. */
#define FIRST_SOURCE_PID (1 << 23)
#define FIRST_TRACK_TID (1 << 24)

static int put_csv_stay(FILE *to, const struct captured_states *states, const struct stay *stay)
{
	const struct captured_state *state = stay_state(states, stay);
	auto_free char *source = csv_text_cell(states->sources.items[stay->source].name);
	auto_free char *key = csv_text_cell(states->keys + stay->key);
	auto_free char *value = csv_text_cell(state->value);
	auto_free char *name = csv_text_cell(state->name ?: "");
	char *end;

	if (!source || !key || !value || !name)
		return -ENOMEM;
	/* A negative number is no formula. */
	strtoll(state->value, &end, 10);
	fprintf(to, "%s,%" PRId64 ",%s,%s,%s,%" PRId64 ",%" PRId64 ",", source, stay->pid, key,
		*end || state->is_text ? value : state->value, name, stay->start_ns, stay->end_ns);
	if (!stay->flags)
		fprintf(to, "%" PRId64, stay->end_ns - stay->start_ns);
	fprintf(to, ",%d,%d,%d\n", !!(stay->flags & STAY_IS_OPEN),
		!!(stay->flags & STAY_IS_UNCERTAIN), !!(stay->flags & STAY_IS_CUT_OFF));
	return 0;
}

int csv_export_states(FILE *to, const struct capture *capture, struct error *err)
{
	auto_cleanup(states_close) struct captured_states states = { 0 };
	int status = states_open(capture, &states, err);

	if (status)
		return status;
	if (!states.sources.count)
		return fail(err, -ENOENT, "no states were recorded; --format csv lists the calls");
	fputs("source,pid,key,state,stateName,startMonoNs,endMonoNs,durationNs,open,uncertain,cutOff\n",
	      to);
	for (size_t i = 0; i < states.stay_count; i++)
		if (put_csv_stay(to, &states, &states.stays[i]))
			return fail_no_memory(err);
	return ferror(to) ? fail(err, -(errno ?: EIO), "cannot write the CSV") : 0;
}

struct tracks {
	FILE *to;
	const struct captured_states *states;
	int64_t started_ns;
	int64_t events;
	json_t *tids; /* by source, pid and key */
};

static void begin_event(struct tracks *tracks, const char *name, const char *kind, int64_t source,
			int64_t tid)
{
	fputs(tracks->events++ ? ",\n{\"name\":" : "\n{\"name\":", tracks->to);
	json_put_text(tracks->to, name);
	fprintf(tracks->to, ",%s,\"pid\":%" PRId64 ",\"tid\":%" PRId64, kind,
		FIRST_SOURCE_PID + source, tid);
}

/* Takes `name`, which is NULL if memory ran out. */
static int put_name(struct tracks *tracks, const char *what, int64_t source, int64_t tid,
		    char *name)
{
	if (!name)
		return -ENOMEM;
	begin_event(tracks, what, "\"cat\":\"__metadata\",\"ph\":\"M\",\"ts\":0", source, tid);
	fputs(",\"args\":{\"name\":", tracks->to);
	json_put_text(tracks->to, name);
	fputs("}}", tracks->to);
	free(name);
	return 0;
}

/* Returns the track's id, or -ENOMEM. */
static int64_t find_track(struct tracks *tracks, const struct stay *stay)
{
	const struct state_source *source = &tracks->states->sources.items[stay->source];
	const char *key = tracks->states->keys + stay->key;
	auto_free char *identity =
		text_format("%" PRId64 " %" PRId64 " %" PRId64, stay->source, stay->pid, stay->key);
	const json_t *known = identity ? json_object_get(tracks->tids, identity) : NULL;
	int64_t tid = FIRST_TRACK_TID + (int64_t)json_object_size(tracks->tids);
	struct quantity process = { "" };

	if (known)
		return json_integer_value(known);
	if (stay->pid)
		snprintf(process.text, sizeof(process.text), " (pid %" PRId64 ")", stay->pid);
	if (json_object_set_new(tracks->tids, identity, json_integer(tid)) ||
	    put_name(tracks, "thread_name", stay->source, tid,
		     text_format("%s%s%s%s", source->key ?: source->name, source->key ? " = " : "",
				 key, process.text)))
		return -ENOMEM;
	return tid;
}

static int put_trace_stay(struct tracks *tracks, const struct stay *stay)
{
	const struct captured_state *state = stay_state(tracks->states, stay);
	auto_free char *name = text_format("%s%s", state_label(state),
					   stay->flags & STAY_IS_UNCERTAIN ? " (uncertain)" : "");
	int64_t tid = find_track(tracks, stay);
	FILE *to = tracks->to;

	if (tid < 0 || !name)
		return -ENOMEM;
	begin_event(tracks, name, "\"cat\":\"state\",\"ph\":\"X\"", stay->source, tid);
	trace_put_microseconds(to, ",\"ts\":", stay->start_ns, tracks->started_ns);
	trace_put_microseconds(to, ",\"dur\":", stay->end_ns, stay->start_ns);
	fputs(",\"args\":{\"key\":", to);
	json_put_text(to, tracks->states->keys + stay->key);
	fputs(",\"value\":", to);
	json_put_text(to, state->value);
	fputs(stay->flags & STAY_IS_OPEN ? ",\"open\":true" : "", to);
	fputs(stay->flags & STAY_IS_UNCERTAIN ? ",\"uncertain\":true" : "", to);
	fputs(stay->flags & STAY_IS_CUT_OFF ? ",\"cutOff\":true}}" : "}}", to);
	return 0;
}

int trace_put_states(FILE *to, const struct capture *capture, int64_t *events, struct error *err)
{
	auto_cleanup(states_close) struct captured_states states = { 0 };
	json_auto_t *tids = json_object();
	struct tracks tracks = { to, &states, capture->started_ns, *events, tids };
	int status = states_open(capture, &states, err);

	if (status)
		return status;
	for (size_t i = 0; i < states.sources.count && !status; i++)
		status =
			put_name(&tracks, "process_name", (int64_t)i, FIRST_SOURCE_PID + (int64_t)i,
				 text_format("%s: %s", states.sources.items[i].name,
					     states.sources.items[i].value));
	for (size_t i = 0; i < states.stay_count && !status; i++)
		status = put_trace_stay(&tracks, &states.stays[i]);
	*events = tracks.events;
	return status ? fail_no_memory(err) : 0;
}

void states_say_what_is_missing(const struct capture *capture)
{
	auto_cleanup(states_close) struct captured_states states = { 0 };
	struct error ignored;
	uint64_t dropped = 0;

	if (states_open(capture, &states, &ignored))
		return;
	vec_for_each(source, &states.sources)
		dropped += source->counts[STATE_ROWS_DROPPED];
	if (dropped)
		log_status("exported the newest %s of %s stays in states; --rows keeps more",
			   format_count(states.stay_count).text,
			   format_count(states.stay_count + dropped).text);
}
