// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdlib.h>

#include "capture/distribution.h"

#define VALUES 20000

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void buckets_tile_every_value(void **state)
{
	(void)state;
	assert_int_equal(bucket_start(0), 0);
	assert_int_equal(bucket_start(BUCKET_COUNT) - 1, INT64_MAX);
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		assert_int_equal(bucket_of(bucket_start(bucket)), bucket);
		assert_int_equal(bucket_of(bucket_start(bucket + 1) - 1), bucket);
	}
}

static void merged_quantiles_are_within_a_percent_of_sorted_values(void **state)
{
	static uint64_t values[VALUES];
	struct distribution halves[2] = { 0 };
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (size_t i = 0; i < VALUES; i++) {
		values[i] = (uint64_t)exp2(45 * erand48(seed));
		assert_int_equal(distribution_add(&halves[i % 2], values[i]), 0);
	}
	assert_int_equal(distribution_merge(&halves[0], &halves[1]), 0);
	qsort(values, VALUES, sizeof(values[0]), compare_values);
	assert_int_equal(distribution_quantile(&halves[0], 0), values[0]);
	assert_int_equal(distribution_quantile(&halves[0], 1000), values[VALUES - 1]);
	for (unsigned int per_mille = 1; per_mille < 1000; per_mille++) {
		uint64_t exact = values[per_mille * (VALUES / 1000) - 1];

		assert_in_range(distribution_quantile(&halves[0], per_mille), exact - exact / 100,
				exact + exact / 100);
	}
	distribution_free(&halves[0]);
	distribution_free(&halves[1]);
}

static void a_small_spread_survives_a_huge_mean(void **state)
{
	const uint64_t day_ns = 86400000000000;
	struct distribution distribution = { 0 };

	(void)state;
	for (int i = 0; i < 1000000; i++)
		assert_int_equal(distribution_add(&distribution, day_ns + i % 2), 0);
	assert_true(distribution.total > UINT64_MAX);
	assert_true(fabs(distribution_stdev(&distribution) - 0.5) < 1e-9);
	assert_true(fabs(distribution_mean(&distribution) - (double)day_ns - 0.5) < 0.05);
	distribution_free(&distribution);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_tile_every_value),
		cmocka_unit_test(merged_quantiles_are_within_a_percent_of_sorted_values),
		cmocka_unit_test(a_small_spread_survives_a_huge_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
