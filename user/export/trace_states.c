// SPDX-License-Identifier: MIT
#include "export/trace.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/numbering.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/state_reader.h"
#include "output/json_stream.h"

/* Viewers have tracks only for threads, so these get ids that Linux never gives out. */
#define FIRST_SOURCE_PID (1 << 23)
#define FIRST_TRACK_TID (1 << 24)

struct tracks {
	FILE *to;
	const struct captured_states *states;
	int64_t started_ns;
	int64_t events;
	struct numbering numbers; /* of the tracks, by source, pid and key */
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
	size_t known = tracks->numbers.count;
	ssize_t number = numbering_add(&tracks->numbers, identity);
	int64_t tid = FIRST_TRACK_TID + number;
	struct quantity process = { "" };

	if (number < 0)
		return -ENOMEM;
	if ((size_t)number < known)
		return tid;
	if (stay->pid)
		snprintf(process.text, sizeof(process.text), " (pid %" PRId64 ")", stay->pid);
	if (put_name(tracks, "thread_name", stay->source, tid,
		     text_format("%s%s%s%s", source->key ?: source->name, source->key ? " = " : "",
				 key, process.text)))
		return -ENOMEM;
	return tid;
}

static int put_stay(struct tracks *tracks, const struct stay *stay)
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
	struct tracks tracks = { to, &states, capture->started_ns, .events = *events };
	int status = states_open(capture, &states, err);

	if (status)
		return status;
	for (size_t i = 0; i < states.sources.count && !status; i++)
		status =
			put_name(&tracks, "process_name", (int64_t)i, FIRST_SOURCE_PID + (int64_t)i,
				 text_format("%s: %s", states.sources.items[i].name,
					     states.sources.items[i].value));
	for (size_t i = 0; i < states.stay_count && !status; i++)
		status = put_stay(&tracks, &states.stays[i]);
	*events = tracks.events;
	numbering_free(&tracks.numbers);
	return status ? fail_no_memory(err) : 0;
}
