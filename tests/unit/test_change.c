// SPDX-License-Identifier: MIT
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "analysis/change.h"

#include <cmocka.h>

#define TRIALS 4000
#define MAX_RUNS 10

static double normal(unsigned short seed[3])
{
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return radius * cos(2 * M_PI * erand48(seed));
}

static struct runs draw(struct run *into, size_t count, double level, double noise,
			unsigned short seed[3])
{
	for (size_t i = 0; i < count; i++)
		into[i] = (struct run){ log(level) + noise * normal(seed), 0, 1 };
	return (struct runs){ into, count };
}

/* The share of trials, in percent, whose verdict is slower or faster. */
static double alarm_percent(size_t before, size_t after, double ratio, double noise, size_t tests)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int alarms = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct run first[MAX_RUNS], second[MAX_RUNS];
		struct runs base = draw(first, before, 1, noise, seed);
		struct change change =
			change_between(base, draw(second, after, ratio, noise, seed), tests);

		alarms += change_verdict(&change) <= VERDICT_FASTER;
	}
	return 100.0 * alarms / TRIALS;
}

static void critical_values_match_the_tables(void **state)
{
	(void)state;
	assert_float_equal(student_critical(0.05, 1), 12.706, 0.001);
	assert_float_equal(student_critical(0.05, 2), 4.303, 0.001);
	assert_float_equal(student_critical(0.01, 5), 4.032, 0.001);
	assert_float_equal(student_critical(0.001, 8), 5.041, 0.001);
	assert_float_equal(student_critical(0.05, 120), 1.980, 0.001);
}

static void false_alarms_keep_to_their_share(void **state)
{
	/* Three standard errors of a rate of 2.5% over the trials. */
	const double most = FALSE_ALARM_PERCENT / 2.0 + 0.75;

	(void)state;
	assert_true(alarm_percent(2, 2, 1, 0.1, 2) < most);
	assert_true(alarm_percent(5, 5, 1, 0.1, 2) < most);
	assert_true(alarm_percent(2, 10, 1, 0.1, 2) < most);
	assert_true(alarm_percent(5, 5, 1, 0.1, 20) < most / 5);
}

static void a_tenth_is_found(void **state)
{
	(void)state;
	assert_true(alarm_percent(3, 3, 1.1, 0.02, 2) > 90);
	assert_true(alarm_percent(5, 5, 1.1, 0.02, 20) > 95);
	assert_true(alarm_percent(10, 10, 1.1, 0.02, 2000) > 99);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_match_the_tables),
		cmocka_unit_test(false_alarms_keep_to_their_share),
		cmocka_unit_test(a_tenth_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
