// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "output/page.h"
#include "stat/result_report.h"

#define MIN_LABEL_WIDTH 22
#define COUNT_WIDTH 14
#define TIME_WIDTH 8
#define STDEV_WIDTH 11
#define NARROW_STDEV_WIDTH 9
#define RUNS_WIDTH 5
#define RATIO_WIDTH 25
#define MAX_ERROR_LINES 10
#define MIN_WHOLE_COUNT 100

struct sheet {
	struct page page;
	const struct stat_result *result;
	int label_width;
	int figure_width;
	int stdev_width;
	bool shows_range;
	bool has_ratios;
	bool has_bound;
	bool has_narrowed;
	int status;
};

struct quantity format_in_unit(double value, enum figure_unit unit)
{
	struct quantity text;

	if (unit == UNIT_NS || isnan(value))
		return format_figure(value);
	if (unit == UNIT_BYTES)
		return format_size((uint64_t)value);
	if (value >= MIN_WHOLE_COUNT || value == floor(value))
		return format_count((uint64_t)round(value));
	snprintf(text.text, sizeof(text.text), "%.1f", value);
	return text;
}

static void print_cells(const struct sheet *sheet, enum style style, const char *label,
			const char *mean, const char *stdev, const char *least, const char *most,
			const char *runs)
{
	int width = sheet->figure_width;

	page_print(&sheet->page, style, "  %-*s %*s %*s", sheet->label_width, label, width, mean,
		   sheet->stdev_width, stdev);
	if (sheet->shows_range)
		page_print(&sheet->page, style, " %*s %*s", width, least, width, most);
	page_print(&sheet->page, style, " %*s", RUNS_WIDTH, runs);
}

static void print_ratio(struct sheet *sheet, size_t benchmark, size_t quantity)
{
	struct change change;

	if (!result_change(sheet->result, benchmark, quantity, &change))
		return;
	sheet->has_ratios = true;
	page_print(&sheet->page, STYLE_BOLD, "  %.3fx", change.after / change.before);
	if (!isnan(change.low_percent))
		page_print(&sheet->page, STYLE_PLAIN, " (%.3f to %.3f)",
			   1 + change.low_percent / 100, 1 + change.high_percent / 100);
}

/* Prints nothing, and returns false, if there are no values. */
static bool print_quantity(struct sheet *sheet, size_t benchmark, size_t quantity,
			   const char *label, enum figure_unit unit)
{
	auto_cleanup(distribution_free) struct distribution values = { 0 };

	if (result_summary(sheet->result, benchmark, quantity, &values)) {
		sheet->status = -ENOMEM;
		return false;
	}
	if (!values.count)
		return false;
	print_cells(sheet, STYLE_PLAIN, label,
		    format_in_unit(distribution_mean(&values), unit).text,
		    format_in_unit(values.count > 1 ? distribution_stdev(&values) : NAN, unit).text,
		    format_in_unit((double)values.min, unit).text,
		    format_in_unit((double)values.max, unit).text, format_count(values.count).text);
	print_ratio(sheet, benchmark, quantity);
	page_end_line(&sheet->page);
	return true;
}

static void print_absence(const struct sheet *sheet, const char *label, const char *what)
{
	page_print(&sheet->page, STYLE_PLAIN, "  %-*s ", sheet->label_width, label);
	page_print(&sheet->page, STYLE_WARNING, "%*s", sheet->figure_width, what);
	page_end_line(&sheet->page);
}

static void print_times(struct sheet *sheet, size_t benchmark)
{
	bool is_bound = result_peak_is_bound(sheet->result, benchmark);

	if (!print_quantity(sheet, benchmark, QUANTITY_WALL, "wall", UNIT_NS))
		print_absence(sheet, "wall", "not measured");
	print_quantity(sheet, benchmark, QUANTITY_USER, "user", UNIT_NS);
	print_quantity(sheet, benchmark, QUANTITY_SYSTEM, "system", UNIT_NS);
	print_quantity(sheet, benchmark, QUANTITY_PEAK,
		       is_bound ? "peak memory, at most" : "peak memory", UNIT_BYTES);
	sheet->has_bound |= is_bound;
}

static void print_event(struct sheet *sheet, size_t benchmark, size_t index)
{
	const struct planned_event *event = &sheet->result->events[index];
	struct phrase label = { "" };

	phrase_add(&label, "%s%s", event->event.name, event->was_narrowed ? ":u" : "");
	sheet->has_narrowed |= event->was_narrowed;
	if (!print_quantity(sheet, benchmark, QUANTITY_EVENT + index, label.text,
			    event_is_clock(&event->event) ? UNIT_NS : UNIT_COUNT))
		print_absence(sheet, label.text, result_event_status(event, 0));
}

/* `baseline` is 0 if there is nothing to compare with. */
static void print_exact(struct sheet *sheet, const char *label, uint64_t value, uint64_t baseline)
{
	if (baseline) {
		print_cells(sheet, STYLE_PLAIN, label, format_count(value).text, "", "", "", "");
		page_print(&sheet->page, STYLE_BOLD, "  %.3fx", (double)value / (double)baseline);
	} else {
		page_print(&sheet->page, STYLE_PLAIN, "  %-*s %*s", sheet->label_width, label,
			   sheet->figure_width, format_count(value).text);
	}
	page_end_line(&sheet->page);
}

static void print_exact_figures(struct sheet *sheet, size_t benchmark)
{
	static const struct findings none;
	const struct stat_result *result = sheet->result;
	const struct findings *own = &result->findings[benchmark];
	size_t baseline = result_baseline(result, benchmark);
	const struct findings *other = baseline == benchmark ? &none : &result->findings[baseline];

	if (own->has_instructions)
		print_exact(sheet, "callgrind instructions", own->instructions,
			    other->instructions);
	else if (result->request->tools[TOOL_CALLGRIND])
		print_absence(sheet, "callgrind instructions", "not counted");
	if (own->executable && !own->no_text_reason)
		print_exact(sheet, ".text bytes", own->text_bytes, other->text_bytes);
	else if (result->request->tools[TOOL_SIZE])
		print_absence(sheet, ".text bytes", "unknown");
	if (own->no_text_reason)
		page_paragraph(&sheet->page, STYLE_PLAIN, "  note: ", "%s.", own->no_text_reason);
	if (own->lacks_start)
		page_paragraph(
			&sheet->page, STYLE_WARNING, "  note: ",
			"the command replaced itself by an exec, and callgrind's count leaves out what it ran before. Run the final program itself, with --env for its variables.");
	if (own->uncounted_processes)
		page_paragraph(
			&sheet->page, STYLE_WARNING, "  note: ",
			"callgrind's count leaves out the processes that were killed or still ran at the end: %s.",
			format_count(own->uncounted_processes).text);
}

static void print_benchmark(struct sheet *sheet, size_t index)
{
	const struct stat_result *result = sheet->result;
	const struct stat_failure *failure = &result->findings[index].failure;
	size_t baseline = result_baseline(result, index);

	page_print(&sheet->page, STYLE_BOLD, "%s", result->benchmarks.items[index].name);
	if (baseline != index && !failure->stage)
		page_print(&sheet->page, STYLE_PLAIN, "  (against %s)",
			   result->benchmarks.items[baseline].name);
	page_end_line(&sheet->page);
	if (failure->stage) {
		page_paragraph(&sheet->page, STYLE_WARNING, "  failed: ", "%s (%s)",
			       failure->message ?: "", failure->stage);
		return;
	}
	if (result->request->tools[TOOL_TIME])
		print_times(sheet, index);
	for (size_t event = 0; event < result->event_count; event++)
		print_event(sheet, index, event);
	print_exact_figures(sheet, index);
}

static bool was_ever_multiplexed(const struct stat_result *result, size_t event)
{
	uint64_t value;

	for (const struct timed_run *run = result->runs; run < result->runs + result->run_count;
	     run++)
		if (run->tool == TOOL_COUNTERS && run->pass == result->events[event].pass &&
		    !run_value(result, run, QUANTITY_EVENT + event, &value))
			return true;
	return false;
}

static void print_notes(const struct sheet *sheet)
{
	const struct stat_result *result = sheet->result;
	const struct page *page = &sheet->page;

	if (sheet->has_ratios)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Ratios are of geometric means, each with its own %d%% interval.",
			       100 - FALSE_ALARM_PERCENT);
	if (result->request->cpu_list)
		page_paragraph(page, STYLE_PLAIN, "", "Pinned to CPU %s%s.",
			       result->request->cpu_list,
			       result->request->cpu_is_isolated
				       ? ", the first isolated one; --cpu none turns this off"
				       : "");
	for (size_t i = 0; i < result->event_count; i++)
		if (result->events[i].reason || was_ever_multiplexed(result, i))
			page_note(page, "%s: %s.", result->events[i].event.name,
				  result->events[i].reason ?: MULTIPLEXED_REASON);
	if (sheet->has_narrowed)
		page_note(
			page,
			":u marks a count of user mode only; kernel mode needs root, CAP_PERFMON or kernel.perf_event_paranoid below 2.");
	if (sheet->has_bound)
		page_note(
			page,
			"\"at most\": the command used less memory than the small process that started it, which the kernel counts too.");
	if (result->stop_signal)
		page_paragraph(page, STYLE_WARNING,
			       "note: ", "stopped by SIG%s; these are the runs that had finished.",
			       sigabbrev_np(result->stop_signal));
}

/* A narrow terminal gets narrower columns, and then loses min and max. */
static void fit_columns(struct sheet *sheet)
{
	const struct stat_result *result = sheet->result;
	const bool *tools = result->request->tools;
	int width;

	for (size_t i = 0; i < result->event_count; i++)
		sheet->label_width =
			MAX(sheet->label_width, text_width(result->events[i].event.name) + 2);
	if (!sheet->page.is_fitted)
		return;
	sheet->stdev_width = NARROW_STDEV_WIDTH;
	if (!tools[TOOL_COUNTERS] && !tools[TOOL_CALLGRIND] && !tools[TOOL_SIZE])
		sheet->figure_width = TIME_WIDTH;
	width = 2 + sheet->label_width + 3 * (1 + sheet->figure_width) + 1 + sheet->stdev_width +
		1 + RUNS_WIDTH;
	sheet->shows_range =
		width + (result->benchmarks.count > 1 ? RATIO_WIDTH : 0) <= sheet->page.width;
}

int stat_print_text(FILE *to, const struct stat_result *result)
{
	struct sheet sheet = { page_for(to),
			       result,
			       .label_width = MIN_LABEL_WIDTH,
			       .figure_width = COUNT_WIDTH,
			       .stdev_width = STDEV_WIDTH,
			       .shows_range = true };

	fit_columns(&sheet);
	if (result->run_count) {
		print_cells(&sheet, STYLE_DIM, "", "mean", "stdev", "min", "max", "runs");
		if (result->benchmarks.count > 1)
			page_print(&sheet.page, STYLE_DIM, "  ratio");
		page_end_line(&sheet.page);
	}
	for (size_t i = 0; i < result->benchmarks.count; i++) {
		if (i)
			page_end_line(&sheet.page);
		print_benchmark(&sheet, i);
	}
	print_notes(&sheet);
	return sheet.status;
}

static void log_last_lines(const char *text)
{
	const char *end = text + strlen(text), *start;
	int lines = 0;

	while (end > text && end[-1] == '\n')
		end--;
	for (start = end; start > text; start--)
		if (start[-1] == '\n' && ++lines == MAX_ERROR_LINES)
			break;
	for (; start < end; start += strcspn(start, "\n") + 1)
		log_verbatim("  | %.*s", (int)strcspn(start, "\n"), start);
}

size_t stat_log_failures(const struct stat_result *result)
{
	size_t count = 0;

	for (size_t i = 0; i < result->benchmarks.count; i++) {
		const struct stat_failure *failure = &result->findings[i].failure;

		if (!failure->stage)
			continue;
		count++;
		log_status("'%s' has no result: %s (%s)", result->benchmarks.items[i].name,
			   failure->message ?: "", failure->stage);
		log_last_lines(failure->error_output ?: "");
	}
	return count;
}
