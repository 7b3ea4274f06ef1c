// SPDX-License-Identifier: MIT
/* Random calls go into a recording, and its capture is compared with a sorted list of them all. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* cmocka's; base/error.h has its own */

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/format.h"
#include "capture/recording.h"
#include "capture/row_stream.h"
#include "capture/writer.h"
#include "tests/unit/scratch.h"
#include "tests/unit/seeds.h"

#define MAX_FUNCTIONS 4
#define MAX_CALLS 4000
#define LONGEST_CALL_BITS 20
#define STRINGS_CAP (1 << 20) /* while --memory is under four times that */

struct model {
	struct recording_limits limits;
	size_t functions;
	bool has_strings; /* in the functions with odd numbers */
	VEC(struct row) calls[MAX_FUNCTIONS];
};

static size_t samples_of(const struct model *model, size_t function)
{
	return model->has_strings && function % 2;
}

/* A call's string follows from its return value, which no other call has. Some are shared. */
static struct sample_value string_of(const struct row *row)
{
	static char text[LONGEST_STRING];
	int64_t number = row->return_value % 3 ? row->return_value : 0;

	memset(text, 'a' + number % 26, sizeof(text));
	return (struct sample_value){ .text = text, .text_bytes = number * 37 % sizeof(text) };
}

static struct recording *start_recording(const struct model *model)
{
	const struct function_shape shape = { .column_count = 1,
					      .names = { "text" },
					      .kinds = { SAMPLE_KIND_STRING } };
	struct recording *recording = recording_create(&model->limits);

	assert_non_null(recording);
	for (size_t i = 0; i < model->functions; i++) {
		assert_int_equal(recording_add_function(recording, (char[]){ 'a' + i, '\0' }), 0);
		if (samples_of(model, i))
			assert_int_equal(recording_shape_function(recording, i, &shape), 0);
	}
	return recording;
}

static void make_calls(struct model *model, struct recording *recording)
{
	size_t calls = random_between(0, MAX_CALLS);
	unsigned int lateness_bits = random_between(0, 11);
	unsigned int wall_bits = random_between(1, LONGEST_CALL_BITS);

	for (size_t n = 0; n < calls; n++) {
		/* The first functions are busier, and the last start later. */
		size_t function =
			random_between(0, random_between(0, n * model->functions / calls));
		int64_t turn = MAX_CALLS + n - random_of_any_size(lateness_bits);
		struct row row = { .end_ns = turn * MAX_CALLS + n,
				   .raised = !random_between(0, 9),
				   .return_value = n };
		struct sample_value value = string_of(&row);

		row.start_ns = row.end_ns - random_of_any_size(wall_bits);
		row.flags = random_between(0, 7) ? 0 : 1 << random_between(0, ROW_FLAG_COUNT - 1);
		assert_int_equal(vec_push(&model->calls[function], row), 0);
		if (samples_of(model, function))
			recording_add_sampled_row(recording, function, &row, &value);
		else
			recording_add_row(recording, function, &row);
	}
}

static void write_and_read(const struct recording *recording, struct capture *capture)
{
	const struct capture_facts facts = { .program = "demo", .finished_ns = INT32_MAX };
	struct capture_output *output = NULL;
	struct error err;

	scratch_clear();
	if (capture_output_claim(scratch_folder(), "demo", &output, &err) ||
	    capture_write(output, recording, &facts, &err) ||
	    capture_open(scratch_folder(), CHECK_EVERYTHING, capture, &err))
		assert_string_equal(err.message, "");
	capture_output_free(output);
}

static int by_end(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

static void assert_is_call(const struct capture *capture, const struct captured_function *function,
			   const struct stored_row *stored, const struct row *call)
{
	struct row row = stored->base;

	row.sequence = 0;
	row.flags %= 1 << ROW_FLAG_COUNT;
	assert_memory_equal(&row, call, sizeof(row));
	if (!function->samples.count)
		return;

	struct sample sample = row_sample(capture, function, stored, 0);
	struct sample_value given = string_of(call);

	if (!sample.string) {
		assert_true(function->strings_not_kept);
		return;
	}
	assert_int_equal(sample.string->length, given.text_bytes);
	assert_true(!memcmp(sample.string->bytes, given.text, given.text_bytes));
}

static void assert_ring_is_newest(const struct capture *capture,
				  const struct captured_function *function, const struct row *calls)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	struct stored_row stored;
	struct error err;

	assert_int_equal(row_stream_open(&stream, capture, function, &err), 0);
	for (size_t n = function->calls_seen - function->rows_retained; n < function->calls_seen;
	     n++) {
		assert_int_equal(row_stream_next(&stream, &stored, &err), 1);
		assert_int_equal(stored.base.sequence, n);
		assert_is_call(capture, function, &stored, &calls[n]);
	}
	assert_int_equal(row_stream_next(&stream, &stored, &err), 0);
}

static void assert_slowest_of_dropped(const struct capture *capture,
				      const struct captured_function *function,
				      const struct row *calls, uint64_t most)
{
	size_t dropped = function->calls_seen - function->rows_retained, timed = 0;
	bool is_kept[MAX_CALLS] = { 0 };
	int64_t fastest_kept = INT64_MAX;

	for (size_t i = 0; i < function->slowest_rows; i++) {
		struct stored_row stored = slowest_row(capture, function, i);
		const struct row *call =
			bsearch(&stored.base, calls, dropped, sizeof(*call), by_end);

		assert_true(call && !is_kept[call - calls] && row_knows_wall(call));
		assert_is_call(capture, function, &stored, call);
		is_kept[call - calls] = true;
		fastest_kept = MIN(fastest_kept, row_wall_ns(call));
	}
	for (size_t n = 0; n < dropped; n++) {
		timed += row_knows_wall(&calls[n]);
		if (row_knows_wall(&calls[n]) && !is_kept[n])
			assert_true(row_wall_ns(&calls[n]) <= fastest_kept);
	}
	assert_int_equal(function->slowest_rows, MIN(timed, most));
}

static void assert_statistics_cover(const struct captured_function *function,
				    const struct row *calls)
{
	uint64_t raised = 0, timed = 0, total_ns = 0;

	for (size_t n = 0; n < function->calls_seen; n++) {
		raised += calls[n].raised;
		timed += row_knows_wall(&calls[n]);
		total_ns += row_knows_wall(&calls[n]) ? row_wall_ns(&calls[n]) : 0;
	}
	assert_int_equal(function->statistics.calls, function->calls_seen);
	assert_int_equal(function->statistics.raised, raised);
	assert_int_equal(function->statistics.wall.count, timed);
	assert_int_equal(function->statistics.wall.total, total_ns);
}

/* Runs the model, and says how many rows each function kept. */
static void record_and_compare(struct model *model, uint64_t retained[MAX_FUNCTIONS])
{
	auto_cleanup(capture_close) struct capture capture = { 0 };
	struct recording *recording = start_recording(model);
	uint64_t ring_bytes = 0;

	make_calls(model, recording);
	write_and_read(recording, &capture);
	recording_free(recording);
	assert_int_equal(capture.functions.count, model->functions);
	for (size_t i = 0; i < capture.functions.count; i++) {
		const struct captured_function *function = &capture.functions.items[i];
		struct row *calls = model->calls[i].items;

		assert_int_equal(function->calls_seen, model->calls[i].count);
		assert_in_range(function->rows_retained, !!calls, model->limits.rows);
		retained[i] = function->rows_retained;
		ring_bytes += function->ring_rows * row_size(samples_of(model, i));
		if (!calls)
			continue;
		qsort(calls, function->calls_seen, sizeof(*calls), by_end);
		assert_ring_is_newest(&capture, function, calls);
		assert_slowest_of_dropped(&capture, function, calls, model->limits.slowest);
		assert_statistics_cover(function, calls);
		free(calls);
	}
	assert_in_range(ring_bytes, 0, model->limits.memory_bytes);
	assert_in_range(capture.strings_file.bytes, 0, STRINGS_CAP);
}

static struct model draw_model(uint64_t memory_bytes)
{
	struct model model = { .limits.memory_bytes = memory_bytes };

	model.limits.rows = 1 + random_of_any_size(12);
	model.limits.slowest = random_of_any_size(7);
	model.functions = random_between(1, MAX_FUNCTIONS);
	return model;
}

static void rings_keep_the_newest_rows_however_late_they_come(void)
{
	struct model model = draw_model(1 << 30);
	uint64_t retained[MAX_FUNCTIONS] = { 0 };

	record_and_compare(&model, retained);
	for (size_t i = 0; i < model.functions; i++)
		assert_int_equal(retained[i], MIN(model.calls[i].count, model.limits.rows));
}

static void rings_share_a_memory_cap_and_none_goes_without(void)
{
	struct model model = draw_model(MAX_FUNCTIONS * row_size(0) + random_of_any_size(18));
	uint64_t retained[MAX_FUNCTIONS] = { 0 };

	model.limits.rows = MAX_CALLS;
	record_and_compare(&model, retained);
	/* A function that is alone may have all of it. */
	if (model.functions == 1)
		assert_int_equal(retained[0], MIN(model.calls[0].count,
						  model.limits.memory_bytes / row_size(0)));
}

static void strings_stay_with_their_rows_at_their_own_cap(void)
{
	struct model model = draw_model(2 * STRINGS_CAP);
	uint64_t retained[MAX_FUNCTIONS] = { 0 };

	model.limits.rows = random_between(1, MAX_CALLS / 2);
	model.functions = random_between(2, MAX_FUNCTIONS);
	model.has_strings = true;
	record_and_compare(&model, retained);
	assert_int_equal(retained[0], MIN(model.calls[0].count, model.limits.rows));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		seeded_test(rings_keep_the_newest_rows_however_late_they_come, 60),
		seeded_test(rings_share_a_memory_cap_and_none_goes_without, 60),
		seeded_test(strings_stay_with_their_rows_at_their_own_cap, 40),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
