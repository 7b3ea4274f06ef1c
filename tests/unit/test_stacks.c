// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>

#include "capture/stack_tally.h"
#include "kernel/sampling_clock.h"

#include <cmocka.h>

#define LEAVES 10
#define TID 7
#define CALL_SAMPLES 50

static void start(struct stack_tally *tally, size_t locations)
{
	assert_int_equal(stack_tally_init(tally), 0);
	assert_int_equal(vec_push(&tally->data.threads, (struct stack_thread){ TID, TID, 0, 0 }),
			 0);
	for (size_t i = 0; i < locations; i++)
		stack_tally_add_location(tally, STACK_NO_FILE, i);
}

static bool is_cut(const struct stack_data *data, uint32_t node)
{
	while (data->nodes.items[node].parent != STACK_ROOT)
		node = data->nodes.items[node].parent;
	return data->nodes.items[node].location == LOCATION_NOT_KEPT;
}

static void stacks_without_room_still_count_for_their_leaf(void **state)
{
	const uint32_t first = 100, each = MAX_STACK_NODES / LEAVES;
	uint64_t by_leaf[LEAVES] = { 0 }, cut = 0;
	struct stack_tally tally;

	(void)state;
	start(&tally, MAX_STACK_LOCATIONS + 1);
	assert_int_equal(tally.data.locations.count, MAX_STACK_LOCATIONS);
	for (uint32_t i = 0; i < each * LEAVES; i++) {
		const uint32_t stack[] = { first + i % LEAVES, first + i % 1000, first + i / 1000 };

		stack_tally_count(&tally, 1, i, stack, 3);
	}
	assert_in_range(tally.data.nodes.count, 1, MAX_STACK_NODES + LEAVES);
	assert_in_range(tally.data.totals.count, 1, MAX_STACK_TOTALS + LEAVES);
	vec_for_each(total, &tally.data.totals) {
		if (total->samples)
			by_leaf[tally.data.nodes.items[total->node].location - first] +=
				total->samples;
		cut += is_cut(&tally.data, total->node) ? total->samples : 0;
	}
	for (int i = 0; i < LEAVES; i++)
		assert_int_equal(by_leaf[i], each);
	assert_int_equal(cut, each * LEAVES - (MAX_STACK_TOTALS - 1));
	stack_tally_free(&tally);
}

static size_t samples_between(const struct stack_data *data, struct thread_interval call)
{
	size_t count = 0;

	vec_for_each(moment, &data->timeline)
		count += moment->time_ns >= call.start_ns && moment->time_ns <= call.end_ns;
	return count;
}

/* A sample each nanosecond, and a call each thousand. */
static void the_slowest_calls_outlive_the_timeline(void **state)
{
	const struct recording_limits limits = { .rows = 64,
						 .memory_bytes = 1 << 20,
						 .slowest = 2 };
	const struct thread_interval slow = { TID, 5000, 5900 }, usual = { TID, 9000, 9050 };
	const int64_t samples = 3LL * MAX_TIMELINE_SAMPLES / 2;
	struct recording *recording = recording_create(&limits);
	const uint32_t stack[] = { LOCATION_KERNEL };
	struct stack_tally tally;

	(void)state;
	start(&tally, 0);
	assert_int_equal(recording_add_function(recording, "f"), 0);
	for (int64_t now = 0; now < samples; now++) {
		struct row row = { .tid = TID, .start_ns = now - 999 };

		stack_tally_count(&tally, 1, now, stack, 1);
		if (now % 1000 != 999)
			continue;
		row.end_ns =
			row.start_ns == slow.start_ns ? slow.end_ns : row.start_ns + CALL_SAMPLES;
		recording_add_row(recording, 0, &row);
		stack_timeline_trim(&tally.data, recording);
	}

	const struct thread_interval recent = { TID, tally.data.timeline_from_ns, samples };

	assert_true(recent.start_ns > MAX_TIMELINE_SAMPLES / 2);
	assert_int_equal(samples_between(&tally.data, recent), samples - recent.start_ns);
	assert_true(stack_timeline_covers(&tally.data, slow));
	assert_int_equal(samples_between(&tally.data, slow), 901);
	assert_false(stack_timeline_covers(&tally.data, usual));
	assert_int_equal(samples_between(&tally.data, usual), 0);
	assert_int_equal(tally.data.totals.items[1].samples, samples);
	stack_tally_free(&tally);
	recording_free(recording);
}

static void a_full_timeline_admits_its_gap(void **state)
{
	const uint32_t stack[] = { LOCATION_KERNEL };
	struct stack_tally tally;

	(void)state;
	start(&tally, 0);
	for (int64_t now = 0; now < MAX_TIMELINE_SAMPLES + 10; now++)
		stack_tally_count(&tally, 1, now, stack, 1);
	assert_int_equal(tally.data.timeline.count, MAX_TIMELINE_SAMPLES);
	assert_int_equal(tally.data.timeline_from_ns, MAX_TIMELINE_SAMPLES + 10);
	stack_tally_free(&tally);
}

/* Software events stand in for a PMU, which few test machines have. */
static void only_an_event_that_fires_can_be_a_clock(void **state)
{
	(void)state;
	if (!sampling_clock_is_allowed()) {
		print_message("perf events are not allowed here\n");
		skip();
	}
	assert_in_range(sampling_clock_event_rate(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK),
			0.9e9, 1.1e9);
	assert_true(sampling_clock_event_rate(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_without_room_still_count_for_their_leaf),
		cmocka_unit_test(the_slowest_calls_outlive_the_timeline),
		cmocka_unit_test(a_full_timeline_admits_its_gap),
		cmocka_unit_test(only_an_event_that_fires_can_be_a_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
