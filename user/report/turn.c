// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/turn_calls.h"
#include "base/cleanup.h"
#include "output/json_stream.h"
#include "report/context.h"
#include "report/iterations.h"

#define MAX_TEXT_CALLS 1000
#define MAX_INDENTS 16
#define STRING_WIDTH 60
#define COLUMNS "%8s %8s %8s %8s %8s  "

struct listings {
	VEC(struct turn_calls) all;
};

static void listings_free(struct listings *listings)
{
	vec_for_each(calls, &listings->all)
		turn_calls_free(calls);
	vec_free(&listings->all);
}

static void print_argument(const struct page *page, const struct capture *capture,
			   const struct turn_call *call, size_t index)
{
	const struct sample_column *column = &call->function->samples.items[index];
	struct sample sample = call->row.columns
				       ? row_sample(capture, call->function, &call->row, index)
				       : (struct sample){ 0 };

	page_print(page, STYLE_DIM, " %s=", column->name);
	if (!sample.known)
		page_print(page, STYLE_WARNING, "(unread)");
	else if (sample.string)
		page_print(page, STYLE_PLAIN, "\"%s\"",
			   phrase_name(sample.string->text, STRING_WIDTH).text);
	else if (column->type == SAMPLE_KIND_UNSIGNED)
		page_print(page, STYLE_PLAIN, "%" PRIu64, (uint64_t)sample.number);
	else
		page_print(page, STYLE_PLAIN, "%" PRId64, sample.number);
}

/* NULL for a plain call. */
static const char *remark_on(const struct turn_call *call)
{
	const struct row *row = &call->row.base;

	if (call->is_open)
		return "still open";
	if (row->raised)
		return "raised";
	if (row->flags & ROW_ENDED_AT_TAIL_JUMP)
		return "ended at a tail jump";
	if (!row_knows_wall(row))
		return "end uncertain";
	return call->function->kind == KIND_SPAN ? "span" : NULL;
}

static void print_call(const struct page *page, const struct turn_calls *calls,
		       const struct turn_call *call)
{
	const struct capture *capture = calls->turns->capture;
	const struct row *row = &call->row.base;
	bool knows_waits = row_knows_cpu(row) && capture_splits_waits(capture);
	const char *remark = remark_on(call);

	page_print(page, STYLE_PLAIN, COLUMNS "%*s%s",
		   format_duration((double)(row->start_ns - calls->turn.start_ns)).text,
		   format_figure(turn_call_is_timed(call) ? (double)row_wall_ns(row) : NAN).text,
		   format_figure(row_knows_cpu(row) ? (double)row_cpu_ns(row) : NAN).text,
		   format_figure(knows_waits ? (double)row->runqueue_ns : NAN).text,
		   format_figure(knows_waits ? (double)row->blocked_ns : NAN).text,
		   2 * (int)MIN(call->level, MAX_INDENTS), "",
		   phrase_name(call->function->label, NAME_WIDTH).text);
	for (size_t i = 0; i < call->function->samples.count; i++)
		print_argument(page, capture, call, i);
	if (call->level > MAX_INDENTS)
		page_print(page, STYLE_DIM, " (depth %u)", call->level);
	if (row->iteration != calls->turn.number && opens_turns(call->function) && !call->is_open)
		page_print(page, STYLE_DIM, " (iteration %" PRId64 ")", row->iteration);
	if (remark)
		page_print(page, STYLE_WARNING, " (%s)", remark);
	page_end_line(page);
}

static void print_turn(const struct page *page, const struct turn_calls *calls)
{
	const struct capture *capture = calls->turns->capture;
	const struct turn *turn = &calls->turn;
	const struct captured_function *opener = turn_opener(calls->turns, turn);

	context_print_header(page, capture);
	page_end_line(page);
	page_paragraph(page, STYLE_BOLD, "",
		       "Iteration %" PRId64 " of %s (%s), thread %d: began at %s and lasted %s",
		       turn->number, phrase_name(opener->label, NAME_WIDTH).text,
		       opener_kind_name(opener), turn->tid,
		       format_duration((double)(turn->start_ns - capture->started_ns)).text,
		       turn->duration_ns == TIME_UNKNOWN
			       ? "an unknown time"
			       : format_duration((double)turn->duration_ns).text);
	page_end_line(page);
	page_print(page, STYLE_BOLD, COLUMNS "call", "start", "wall", "CPU", "waiting", "blocked");
	page_end_line(page);
	for (size_t i = 0; i < calls->all.count && i < MAX_TEXT_CALLS; i++)
		print_call(page, calls, &calls->all.items[i]);
	page_end_line(page);
	page_paragraph(page, STYLE_PLAIN, "", "'waiting' is for a core.");
	if (calls->all.count > MAX_TEXT_CALLS)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Not shown: %s; --json has them all, and -f picks some.",
			       phrase_count(calls->all.count - MAX_TEXT_CALLS, "later call").text);
	if (calls->among_slowest)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Besides the retained rows, the list has %s kept among the slowest.",
			       phrase_count(calls->among_slowest, "call").text);
	if (turn_paused_function(calls->turns, turn))
		page_paragraph(
			page, STYLE_WARNING, "",
			"Calls may be missing: the budget had %s paused in this turn.",
			phrase_name(turn_paused_function(calls->turns, turn)->label, NAME_WIDTH)
				.text);
	if (!turn_is_whole(calls->turns, turn))
		page_paragraph(
			page, STYLE_WARNING, "",
			"Calls may be missing: the ring of %s does not reach back to this turn's start.",
			phrase_name(calls->turns->window.limit->label, NAME_WIDTH).text);
}

static void put_call(FILE *to, const struct turn_calls *calls, const struct turn_call *call)
{
	const struct capture *capture = calls->turns->capture;
	const struct row *row = &call->row.base;
	bool knows_cpu = row_knows_cpu(row);

	fputs("\n      {\"function\": ", to);
	json_put_text(to, call->function->label);
	json_put_number(to, ", \"depth\": ", call->level);
	json_put_number_if(to, ", \"iteration\": ", !call->is_open, row->iteration);
	json_put_number(to, ", \"startNs\": ", row->start_ns - calls->turn.start_ns);
	json_put_number_if(to, ", \"wallNs\": ", turn_call_is_timed(call), row_wall_ns(row));
	json_put_number_if(to, ", \"cpuNs\": ", knows_cpu, row_cpu_ns(row));
	json_put_number_if(to, ", \"runqueueNs\": ", knows_cpu && capture_splits_waits(capture),
			   row->runqueue_ns);
	json_put_number_if(to, ", \"blockedNs\": ", knows_cpu && capture_splits_waits(capture),
			   row->blocked_ns);
	fputs(", \"remark\": ", to);
	json_put_text(to, remark_on(call));
	fputs(", \"args\": {", to);
	for (size_t i = 0; i < call->function->samples.count; i++) {
		fputs(i ? ", " : "", to);
		json_put_text(to, call->function->samples.items[i].name);
		fputs(": ", to);
		json_put_sample(to, capture, call->function, &call->row, i);
	}
	fputs("}}", to);
}

static int print_json(FILE *to, const struct loops *loops, const struct listings *listings)
{
	if (context_print_json(to, loops->set, BASIS_ROWS))
		return -ENOMEM;
	fputs(",\n  \"iterations\": [", to);
	vec_for_each(calls, &listings->all) {
		fputs(calls == listings->all.items ? "" : ",", to);
		iterations_put_turn_head(to, loops, calls->turns, &calls->turn);
		fputs(", \"calls\": [", to);
		vec_for_each(call, &calls->all) {
			fputs(call == calls->all.items ? "" : ",", to);
			put_call(to, calls, call);
		}
		fputs("\n    ]}", to);
	}
	fputs("\n  ]\n}\n", to);
	return 0;
}

static int print_text(FILE *to, const struct loops *loops, const struct listings *listings)
{
	struct page page = page_for(to);

	vec_for_each(calls, &listings->all)
		print_turn(&page, calls);
	return context_print_coverage(&page, &loops->set->merged, BASIS_ROWS);
}

static int fail_not_retained(const struct loops *loops, int64_t number, struct error *err)
{
	int64_t first = INT64_MAX;
	int64_t last = 0;
	const char *remedy = loops->set->merged.from_observer
				     ? "pick one of those"
				     : "pick one of those, or record with a larger --rows";

	vec_for_each(turns, &loops->captures) {
		if (!turns->all.count)
			continue;
		first = MIN(first, turns->all.items[0].number);
		last = MAX(last, turns->all.items[turns->all.count - 1].number);
	}
	if (number >= first && number <= last)
		remedy =
			"its opening call was filtered, lost, overwritten or still running, so pick another";
	return fail(err, -ENOENT,
		    "iteration %" PRId64 " is not among those retained, which run from %" PRId64
		    " to %" PRId64 "; %s",
		    number, first, last, remedy);
}

int turn_print(FILE *to, const struct loops *loops, int64_t number, bool json, struct error *err)
{
	auto_cleanup(listings_free) struct listings listings = { 0 };

	if (vec_reserve(&listings.all, loops->captures.count))
		return fail_no_memory(err);
	vec_for_each(turns, &loops->captures) {
		const struct turn *turn = turn_numbered(turns, number);
		struct turn kept;
		int status;

		if (!turn && !turn_among_slowest(turns, number, &kept))
			continue;
		status = turn_calls_find(&listings.all.items[listings.all.count++], turns,
					 turn ?: &kept, err);
		if (status)
			return status;
	}
	if (!listings.all.count)
		return fail_not_retained(loops, number, err);
	return (json ? print_json : print_text)(to, loops, &listings) ? fail_no_memory(err) : 0;
}
