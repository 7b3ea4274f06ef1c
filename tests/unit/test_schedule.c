// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "watch/schedule.h"

#define SECONDS(count) ((count)*NS_PER_SECOND)
#define ORIGIN 123456789

static struct schedule started(int period, int duration, int jitter)
{
	struct schedule schedule = { .period_ns = SECONDS(period),
				     .duration_ns = SECONDS(duration),
				     .jitter_ns = SECONDS(jitter) };

	schedule_start(&schedule, ORIGIN);
	return schedule;
}

static void lateness_does_not_add_up(void **state)
{
	struct schedule schedule = started(60, 5, 0);

	(void)state;
	for (int window = 0; window < 1000000; window++) {
		assert_int_equal(schedule.due_ns, ORIGIN + window * SECONDS(60));
		assert_int_equal(schedule_skip_missed(&schedule, schedule.due_ns + SECONDS(14)), 0);
		schedule_advance(&schedule);
	}
}

static void a_suspend_skips_to_the_next_place_on_the_schedule(void **state)
{
	struct schedule schedule = started(60, 5, 0);

	(void)state;
	assert_int_equal(schedule_skip_missed(&schedule, ORIGIN + SECONDS(3630)), 61);
	assert_int_equal(schedule.due_ns, ORIGIN + SECONDS(3660));
	assert_int_equal(schedule_skip_missed(&schedule, ORIGIN + SECONDS(3631)), 0);
	assert_int_equal(schedule_skip_missed(&schedule, ORIGIN + SECONDS(3721)), 1);
	assert_int_equal(schedule.due_ns, ORIGIN + SECONDS(3720));
}

static void jitter_covers_its_range_and_no_more(void **state)
{
	struct schedule schedule = started(60, 5, 55);
	int quarters[4] = { 0 };

	(void)state;
	for (int window = 0; window < 4000; window++) {
		int64_t delay_ns = schedule.due_ns - ORIGIN - window * SECONDS(60);

		assert_in_range(delay_ns, 0, SECONDS(55));
		assert_int_equal(schedule_skip_missed(&schedule, schedule.due_ns), 0);
		quarters[delay_ns * 4 / (SECONDS(55) + 1)]++;
		schedule_advance(&schedule);
	}
	for (int i = 0; i < 4; i++)
		assert_in_range(quarters[i], 750, 1250);
}

static void a_window_gives_way_to_the_next_unless_halved(void **state)
{
	struct schedule schedule = started(60, 50, 0);

	(void)state;
	assert_int_equal(schedule_length_ns(&schedule, ORIGIN + SECONDS(1)), SECONDS(50));
	assert_int_equal(schedule_length_ns(&schedule, ORIGIN + SECONDS(20)), SECONDS(40));
	assert_int_equal(schedule_length_ns(&schedule, ORIGIN + SECONDS(70)), SECONDS(50));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lateness_does_not_add_up),
		cmocka_unit_test(a_suspend_skips_to_the_next_place_on_the_schedule),
		cmocka_unit_test(jitter_covers_its_range_and_no_more),
		cmocka_unit_test(a_window_gives_way_to_the_next_unless_halved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
