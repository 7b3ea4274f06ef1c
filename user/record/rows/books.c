// SPDX-License-Identifier: MIT
#include "record/rows/books.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "record/governor/budget_pauses.h"
#include "record/rows/spans.h"
#include "record/target/target.h"

/* An explanation may read DWARF, which is too slow for every idle match of a wide glob. */
#define MAX_SILENCES_EXPLAINED 20

struct loss_description {
	const char *cause;
	const char *advice;
};

static const struct loss_description loss_descriptions[LOSS_CAUSES] = {
	[LOSS_BUFFER_FULL] = { "bufferFull",
			       "calls came faster than uprof read them; raise --buffer, or probe fewer functions" },
	[LOSS_NESTED_TOO_DEEP] = { "nestedTooDeep",
				   "the kernel keeps only 64 uretprobes pending for a thread; use --returns sites" },
	[LOSS_TOO_MANY_OPEN] = { "tooManyOpen",
				 "more than 131,072 calls were open at once, or kernel memory ran short; probe fewer functions" },
	[LOSS_NO_THREAD_STATE] = { "noThreadState",
				   "kernel memory ran short, or the thread is outside uprof's pid namespace; run uprof on the host" },
	[LOSS_CODE_UNJUDGED] = { "codeUnjudged",
				 "uretprobes paused while newly loaded code was judged; --returns proven never pauses" },
	[LOSS_UNSAFE_THREAD] = { "unsafeThread",
				 "a uretprobe was unsafe on a signal stack or under a seccomp filter; use --returns sites" },
	[LOSS_PROBES_CHANGED] = { "probesChanged",
				  "the call was under way while its probes were replaced, so it could not be timed" },
	[LOSS_CUT_BY_BUDGET] = { "cutByBudget",
				 "the call was still running when --budget had its probes removed; such calls tend to be long, so the slow tail may be understated" },
	[LOSS_RETURN_WITHOUT_ENTRY] = { "returnWithoutEntry",
					"the call began before the probes were live, or in the parent of a fork" },
	[LOSS_PROCESS_EVENT] = { "processEventLost",
				 "processes came and went faster than uprof could follow; try --binary" },
	[LOSS_FILTER_UNREAD] = { "whereUnread",
				 "the memory that --where names could not be read, so the call was filtered out" },
	[LOSS_FILTERED_AT_TAIL_JUMP] = { "filteredAtTailJump",
					 "--slower-than judged the call by its time up to a tail jump, so it may have been slow; probe the function that it jumps to as well" },
	[LOSS_MARK] = { "spanMarkLost",
			"a hit of a span or a state found the buffer full; raise --buffer" },
	[LOSS_MARK_WITHOUT_RETURN] = { "markWithoutReturn",
				       "a hit of a span or a state reads at the return, but the call raised or ended at a tail jump, so two spans or stays may pass for one; read only at the entry, or probe the function that it jumps to as well" },
	[LOSS_TRACEPOINT_HIT] = { "tracepointHitLost",
				  "a hit found the buffer full, or interrupted another; raise --buffer, or narrow --where" },
};

uint64_t books_calls_lost(const struct session *session)
{
	uint64_t lost = 0;

	for (int cause = 0; cause < LOSS_RETURN_WITHOUT_ENTRY; cause++)
		lost += tracer_controls(session->tracer)->losses[cause];
	return lost;
}

static uint64_t calls_filtered(const struct session *session, size_t function,
			       const struct call_counts *counts)
{
	return counts->filtered + session->functions.items[function].abandoned_calls_filtered;
}

uint64_t books_calls_accounted(const struct session *session, size_t function,
			       const struct call_counts *counts)
{
	return recording_calls_seen(session->recording, recorded_index(session, function)) +
	       calls_filtered(session, function, counts) +
	       session->functions.items[function].open_calls;
}

static bool has_untraced_children(const struct session *session)
{
	auto_vec pid_list children = { 0 };

	if (!session->options->pid || session->options->follow)
		return false;
	target_list_children(session->target_pid, &children);
	return session->saw_untraced_children || children.count;
}

static char *explain_silence(const struct session *session, size_t function)
{
	auto_free char *reason = plan_explain_silence(session->plan, function);

	if (budget_paused_since(session, function, 0))
		return strdup("it was paused by --budget when it was called");
	if (session->was_ever_blind)
		return text_format(
			"%s%sits calls fell in a blind interval, which --binary has none of",
			reason ? reason : "", reason && *reason ? "; or " : "");
	if (!has_untraced_children(session))
		return take_pointer(reason);
	return text_format(
		"%s%sthe work may be done in child processes, which --follow would trace",
		reason ? reason : "", reason && *reason ? "; or " : "");
}

static int describe_function(struct session *session, size_t index, uint64_t lost,
			     const struct call_counts *counts, bool explain)
{
	const struct planned_function *function = plan_function(session->plan, index);
	const struct planned_file *file = plan_file(session->plan, function->file);
	const char *trouble = session->functions.items[index].trouble;
	auto_free char *silence = explain && !trouble ? explain_silence(session, index) : NULL;
	const char *caveat = counts->entered ? plan_caveat(function) : NULL;
	const struct function_facts facts = {
		.symbol = function->symbol,
		.file = file->path,
		.build_id = file->build_id,
		.address = function->address,
		.returns = return_method_name(function->method),
		.returns_reason = function->reason,
		.cost = calibration_mean_cost(session, index),
		.calls_lost = lost,
		.calls_filtered = calls_filtered(session, index, counts),
		.note = trouble ?: silence ?: caveat,
	};

	return recording_describe_function(session->recording, recorded_index(session, index),
					   &facts);
}

static int read_counts(const struct session *session, struct call_counts *counts, size_t count)
{
	if (!session->is_snapshot)
		return tables_read_counts(session->tracer, counts, count);
	memcpy(counts, session->snapshot_counts, count * sizeof(*counts));
	return 0;
}

/*
 * Lost calls are found as entries less all that is accounted for, so even an unknown cause shows.
 */
static int describe_functions(struct session *session, uint64_t *all_lost)
{
	size_t count = session->functions.count, silent = 0;
	auto_free struct call_counts *counts = calloc(count + 1, sizeof(*counts));
	int status = counts ? read_counts(session, counts, count) : -ENOMEM;

	for (size_t i = 0; i < count && !status; i++)
		silent += !counts[i].entered;
	for (size_t i = 0; i < count && !status; i++) {
		uint64_t accounted = books_calls_accounted(session, i, &counts[i]);
		uint64_t lost = counts[i].entered > accounted ? counts[i].entered - accounted : 0;

		*all_lost += lost;
		status = describe_function(session, i, lost, &counts[i],
					   !counts[i].entered && silent <= MAX_SILENCES_EXPLAINED);
		if (!status && accounted > counts[i].entered)
			status = recording_count_error(
				session->recording, "rowWithoutEntry",
				"there are more rows than entries, which is a fault in uprof; please report it",
				accounted - counts[i].entered);
	}
	return status;
}

static int count_losses(struct session *session, uint64_t all_lost)
{
	uint64_t explained = books_calls_lost(session);
	int status = 0;

	for (int cause = 0; cause < LOSS_CAUSES && !status; cause++) {
		uint64_t count = tracer_controls(session->tracer)->losses[cause];

		if (count)
			status = recording_count_error(session->recording,
						       loss_descriptions[cause].cause,
						       loss_descriptions[cause].advice, count);
	}
	if (status || all_lost <= explained)
		return status;
	return recording_count_error(
		session->recording, "endNotSeen",
		"the call was entered and its end never seen, as when its thread exits just as the capture stops",
		all_lost - explained);
}

static int add_sources(struct session *session, struct error *err)
{
	auto_free bool *added = calloc(plan_file_count(session->plan) + 1, sizeof(*added));
	int status = added ? 0 : fail_no_memory(err);

	for (size_t i = 0; i < session->functions.count && !status; i++) {
		size_t index = plan_function(session->plan, i)->file;
		const struct planned_file *file = plan_file(session->plan, index);

		if (!added[index] &&
		    recording_add_source(session->recording, file->path, file->fd, err))
			log_warning("%s", err->message);
		added[index] = true;
	}
	return status;
}

int books_close(struct session *session, struct error *err)
{
	uint64_t all_lost = 0;
	int status = describe_functions(session, &all_lost);

	if (!status)
		status = count_losses(session, all_lost);
	if (!status)
		status = spans_close_books(session);
	if (status)
		return fail(err, status, "cannot count the calls: %s", strerror(-status));
	return add_sources(session, err);
}
