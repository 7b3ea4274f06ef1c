// SPDX-License-Identifier: MIT
#include "export/trace.h"

#include <string.h>

#include "analysis/nesting.h"
#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/text.h"
#include "base/writing.h"
#include "capture/format.h"
#include "capture/snapshot.h"
#include "output/json_stream.h"
#include "report/edges_spelling.h"

struct trace {
	FILE *to;
	const struct capture *capture;
	struct intmap named_threads;
	struct intmap named_processes;
	int64_t events;
	bool has_argument;
	const struct edge_set *edges;
	struct call_edges taken; /* by the call in hand */
	bool has_edges;
};

void trace_put_microseconds(FILE *to, const char *before, int64_t later_ns, int64_t earlier_ns)
{
	bool is_negative = later_ns < earlier_ns;
	uint64_t ns =
		is_negative ? (uint64_t)earlier_ns - later_ns : (uint64_t)later_ns - earlier_ns;
	const char fraction[] = { '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
				  (char)('0' + ns % 10), '\0' };

	fputs_unlocked(before, to);
	json_put_number(to, is_negative ? "-" : "", (int64_t)(ns / 1000));
	fputs_unlocked(fraction, to);
}

static void begin_event(struct trace *trace, const char *name, const char *category, char phase,
			const struct row *row, int64_t at_ns)
{
	FILE *to = trace->to;

	fputs_unlocked(trace->events++ ? ",\n{\"name\":" : "\n{\"name\":", to);
	json_put_text(to, name);
	fputs_unlocked(",\"cat\":\"", to);
	fputs_unlocked(category, to);
	fputs_unlocked("\",\"ph\":\"", to);
	fputc_unlocked(phase, to);
	json_put_number(
		to, "\",\"pid\":", trace->capture->from_observer ? trace->capture->pid : row->pid);
	json_put_number(to, ",\"tid\":", row->tid);
	trace_put_microseconds(to, ",\"ts\":", at_ns, trace->capture->started_ns);
}

static void put_name(struct trace *trace, const char *what, const struct row *row, const char *name)
{
	if (!name)
		return;
	begin_event(trace, what, "__metadata", 'M', row, trace->capture->started_ns);
	fputs(",\"args\":{\"name\":", trace->to);
	json_put_text(trace->to, name);
	fputs("}}", trace->to);
}

static int name_thread(struct trace *trace, const struct row *row)
{
	const struct capture *capture = trace->capture;
	const char *leader = capture_thread_name(capture, row->pid);

	put_name(trace, "thread_name", row, capture_thread_name(capture, row->tid));
	if (!intmap_get(&trace->named_processes, row->pid, NULL))
		put_name(trace, "process_name", row,
			 leader && row->pid != capture->pid ? leader : capture->program);
	return intmap_put(&trace->named_processes, row->pid, 0)
		       ?: intmap_put(&trace->named_threads, thread_key(row), 0);
}

static FILE *begin_argument(struct trace *trace, const char *name)
{
	if (trace->has_argument)
		fputc_unlocked(',', trace->to);
	trace->has_argument = true;
	json_put_text(trace->to, name);
	return trace->to;
}

static bool has_sample(const struct captured_function *function, const char *name)
{
	vec_for_each(sample, &function->samples)
		if (!strcmp(sample->name, name))
			return true;
	return false;
}

/* A sample keeps its name, and ours gives way with a prefix that no sample can have. */
static FILE *begin_own(struct trace *trace, const struct nested_call *call, const char *name)
{
	char prefixed[64];

	if (!has_sample(call->function, name))
		return begin_argument(trace, name);
	snprintf(prefixed, sizeof(prefixed), "uprof %s", name);
	return begin_argument(trace, prefixed);
}

static void put_edges(struct trace *trace, const struct nested_call *call)
{
	if (!trace->has_edges)
		return;
	fputs(":[", begin_own(trace, call, "edges"));
	put_call_edge_ids(trace->to, &trace->taken, ",");
	fputc(']', trace->to);
	if (!trace->taken.flags)
		return;
	fputs(":[", begin_own(trace, call, "edgeFlags"));
	put_call_edge_flags(trace->to, &trace->taken, ",", "\"");
	fputc(']', trace->to);
}

static void put_arguments(struct trace *trace, const struct nested_call *call)
{
	const struct row *row = &call->row->base;
	bool is_ours = !trace->capture->from_observer;

	fputs_unlocked(",\"args\":{", trace->to);
	trace->has_argument = false;
	for (size_t i = 0; !call->is_open && i < call->function->samples.count; i++) {
		fputc_unlocked(':', begin_argument(trace, call->function->samples.items[i].name));
		json_put_sample(trace->to, trace->capture, call->function, call->row, i);
	}
	if (row->iteration >= 0)
		json_put_number(begin_own(trace, call, "iteration"), ":", row->iteration);
	if (row_knows_cpu(row))
		json_put_number(begin_own(trace, call, "cpuNs"), ":", row_cpu_ns(row));
	if (row_knows_cpu(row) && row->runqueue_ns)
		json_put_number(begin_own(trace, call, "runqueueNs"), ":", row->runqueue_ns);
	if (row_knows_cpu(row) && row->blocked_ns)
		json_put_number(begin_own(trace, call, "blockedNs"), ":", row->blocked_ns);
	if (is_ours && !call->is_open && call->placement != PLACED_APART &&
	    row_knows_return_value(row))
		json_put_exact(begin_own(trace, call, "returnValue"), ":", row->return_value);
	put_edges(trace, call);
	if (row->raised)
		json_put_bool(begin_own(trace, call, "raised"), ":", true);
	if (call->is_open)
		json_put_bool(begin_own(trace, call, "open"), ":", true);
	if (call->placement == PLACED_BELOW_GAP || call->placement == PLACED_AMBIGUOUS)
		json_put_bool(begin_own(trace, call, "callerUnknown"), ":", true);
	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++)
		if (row->flags & ~ROW_CPU_UNKNOWN & 1 << bit)
			json_put_bool(begin_own(trace, call, row_flag_names[bit]), ":", true);
	fputs_unlocked("}}", trace->to);
}

static void put_async(struct trace *trace, const struct nested_call *call)
{
	const char *category = call->placement == PLACED_APART ? "span" : "overlapping";
	const struct row *row = &call->row->base;
	int64_t id = trace->events;

	begin_event(trace, call->function->label, category, 'b', row, row->start_ns);
	json_put_number(trace->to, ",\"id\":", id);
	put_arguments(trace, call);
	begin_event(trace, call->function->label, category, 'e', row, row->end_ns);
	json_put_number(trace->to, ",\"id\":", id);
	fputs_unlocked(",\"args\":{}}", trace->to);
}

static int put_call(void *context, const struct nested_call *call, struct call_mark *mark,
		    struct error *err)
{
	struct trace *trace = context;
	const struct row *row = &call->row->base;
	int found = edge_set_of_call(trace->edges, trace->capture, row, &trace->taken);

	if (found < 0 ||
	    (!intmap_get(&trace->named_threads, thread_key(row), NULL) && name_thread(trace, row)))
		return fail_no_memory(err);
	trace->has_edges = found;
	mark->path = trace->events;
	if (call->is_stacked) {
		begin_event(trace, call->function->label, "call", 'X', row, row->start_ns);
		trace_put_microseconds(trace->to, ",\"dur\":", row->end_ns, row->start_ns);
		put_arguments(trace, call);
	} else {
		put_async(trace, call);
	}
	return stream_status(trace->to);
}

/* A line across all tracks. The caller adds `args` and closes the event. */
static void begin_mark(struct trace *trace, const char *text, int64_t at_ns)
{
	const struct row process = { .pid = trace->capture->pid, .tid = trace->capture->pid };

	begin_event(trace, text, "uprof", 'I', &process, at_ns);
	fputs(",\"s\":\"g\",\"args\":", trace->to);
}

/* Viewers keep the file's metadata out of sight. */
static void mark_comment(struct trace *trace)
{
	const char *comment = trace->capture->comment;

	if (!comment || !*comment)
		return;
	begin_mark(trace, comment, trace->capture->started_ns);
	fputs("{}}", trace->to);
}

static void mark_disturbance(struct trace *trace)
{
	if (!trace->capture->has_branches)
		return;
	begin_mark(trace, DISTURBED_NOTE, trace->capture->started_ns);
	fputs("{}}", trace->to);
}

static void mark_snapshot(struct trace *trace)
{
	const char *reason = snapshot_reason(trace->capture);

	if (!reason)
		return;
	begin_mark(trace, "snapshot", trace->capture->finished_ns);
	fputs("{\"reason\":", trace->to);
	json_put_text(trace->to, reason);
	fputs("}}", trace->to);
}

/* Before this mark, a call may seem to have no children only because their rows are gone. */
static void mark_window(struct trace *trace, const struct whole_window *window)
{
	if (!window->limit)
		return;
	begin_mark(trace, "rows before this are incomplete", window->from_ns);
	fputs("{\"ring\":", trace->to);
	json_put_text(trace->to, window->limit->label);
	fputs("}}", trace->to);
}

/* Or a gap in a function's calls would look like idleness. */
static void mark_pauses(struct trace *trace, const struct captured_function *function)
{
	const struct row process = { .pid = trace->capture->pid, .tid = trace->capture->pid };

	vec_for_each(pause, &function->arming.pauses) {
		auto_free char *name = text_format("paused by the budget: %s", function->label);
		int64_t id = trace->events;

		begin_event(trace, name ?: function->label, "pause", 'b', &process, pause->from_ns);
		json_put_number(trace->to, ",\"id\":", id);
		fputs(",\"args\":{}}", trace->to);
		begin_event(trace, name ?: function->label, "pause", 'e', &process, pause->to_ns);
		json_put_number(trace->to, ",\"id\":", id);
		fputs(",\"args\":{}}", trace->to);
	}
}

static void put_metadata(FILE *to, const struct capture *capture)
{
	fputs("\n],\"displayTimeUnit\":\"ns\",\"metadata\":{\"program\":", to);
	json_put_text(to, capture->program);
	fputs(",\"host\":", to);
	json_put_text(to, capture->host);
	fputs(",\"comment\":", to);
	json_put_text(to, capture->comment);
	fputs(",\"startedAt\":", to);
	json_put_text(to, capture->started_at);
	json_put_exact(to, ",\"startedMonoNs\":", capture->started_ns);
	fputs("}}\n", to);
}

int trace_export(FILE *to, const struct capture *capture, struct error *err)
{
	auto_cleanup(edge_set_close) struct edge_set edges = { 0 };
	struct trace trace = { .to = to, .capture = capture, .edges = &edges };
	struct whole_window window;
	int status =
		whole_window_find(capture, &window, err) ?: edge_set_open(&edges, capture, 1, err);

	if (status)
		return status;
	fputs("{\"traceEvents\":[", to);
	mark_comment(&trace);
	mark_disturbance(&trace);
	mark_snapshot(&trace);
	mark_window(&trace, &window);
	vec_for_each(function, &capture->functions)
		mark_pauses(&trace, function);
	status = nesting_walk(capture, put_call, &trace, err)
			 ?: trace_put_states(to, capture, &trace.events, err);
	call_edges_free(&trace.taken);
	intmap_free(&trace.named_threads);
	intmap_free(&trace.named_processes);
	if (status)
		return status;
	put_metadata(to, capture);
	return stream_status(to);
}
