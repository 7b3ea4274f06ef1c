// SPDX-License-Identifier: MIT
#include "export/csv.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/writing.h"
#include "capture/state_reader.h"

static int put_stay(FILE *to, const struct captured_states *states, const struct stay *stay)
{
	const struct captured_state *state = stay_state(states, stay);
	auto_free char *source = csv_text_cell(states->sources.items[stay->source].name);
	auto_free char *key = csv_text_cell(states->keys + stay->key);
	auto_free char *value = csv_text_cell(state->value);
	auto_free char *name = csv_text_cell(state->name ?: "");
	/* A negative number is no formula. */
	bool is_number = !state->is_text && !state->value[strspn(state->value, "-0123456789")];

	if (!source || !key || !value || !name)
		return -ENOMEM;

	fprintf(to, "%s,%" PRId64 ",%s,%s,%s,%" PRId64 ",%" PRId64 ",", source, stay->pid, key,
		is_number ? state->value : value, name, stay->start_ns, stay->end_ns);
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
		if (put_stay(to, &states, &states.stays[i]))
			return fail_no_memory(err);
	return stream_status(to);
}
