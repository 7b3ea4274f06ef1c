// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdlib.h>

#include "capture/distribution.h"
#include "tests/unit/seeds.h"

#define VALUE_COUNT_BITS 12
#define MAX_PARTS 6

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

/* Some seeds spread widely, some crowd into a few buckets, and some keep to buckets' edges. */
static size_t draw_values(uint64_t *values)
{
	size_t count = 1 + random_of_any_size(VALUE_COUNT_BITS);
	uint64_t floor = random_of_any_size(62), at_edges = !random_between(0, 3);
	unsigned int spread = random_between(0, 62);

	for (size_t i = 0; i < count; i++) {
		values[i] = floor + random_of_any_size(spread);
		if (at_edges)
			values[i] = bucket_start(bucket_of(values[i]) + i % 2) - i % 2;
	}
	return count;
}

static void quantiles_are_within_half_a_bucket_of_sorted_values(void)
{
	static uint64_t values[1 << VALUE_COUNT_BITS];
	size_t count = draw_values(values), rank = 1;
	struct distribution distribution = { 0 };

	for (size_t i = 0; i < count; i++)
		assert_int_equal(distribution_add(&distribution, values[i]), 0);
	qsort(values, count, sizeof(values[0]), compare_values);
	assert_int_equal(distribution_quantile(&distribution, 0), values[0]);
	assert_int_equal(distribution_quantile(&distribution, 1000), values[count - 1]);
	for (unsigned int per_mille = 1; per_mille < 1000; per_mille++) {
		uint64_t found = distribution_quantile(&distribution, per_mille), exact;

		while (rank * 1000 < per_mille * count)
			rank++;
		exact = values[rank - 1];
		assert_in_range(found, exact - exact / 128, exact + exact / 128);
		assert_in_range(found, values[0], values[count - 1]);
	}
	distribution_free(&distribution);
}

static void assert_same(const struct distribution *a, const struct distribution *b)
{
	assert_int_equal(a->count, b->count);
	assert_int_equal(a->min, b->min);
	assert_int_equal(a->max, b->max);
	assert_true(a->total == b->total && a->squares == b->squares);
	for (unsigned int in_a = 0, in_b = 0; in_a < BUCKET_COUNT; in_a++, in_b++) {
		assert_int_equal(distribution_next_bucket(a, &in_a),
				 distribution_next_bucket(b, &in_b));
		assert_int_equal(in_a, in_b);
	}
}

static void merging_parts_in_any_order_gives_the_whole(void)
{
	static uint64_t values[1 << VALUE_COUNT_BITS];
	struct distribution whole = { 0 }, parts[MAX_PARTS] = { 0 };
	size_t count = draw_values(values), left = random_between(2, MAX_PARTS);

	for (size_t i = 0; i < count; i++) {
		/* So that the parts differ in their ranges, and some are empty. */
		size_t part = (bucket_of(values[i]) / 16 + random_between(0, 1)) % left;

		assert_int_equal(distribution_add(&whole, values[i]), 0);
		assert_int_equal(distribution_add(&parts[part], values[i]), 0);
	}
	while (--left) {
		assert_int_equal(
			distribution_merge(&parts[random_between(0, left - 1)], &parts[left]), 0);
		distribution_free(&parts[left]);
	}
	assert_same(&parts[0], &whole);
	distribution_free(&parts[0]);
	distribution_free(&whole);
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
		seeded_test(quantiles_are_within_half_a_bucket_of_sorted_values, 200),
		seeded_test(merging_parts_in_any_order_gives_the_whole, 200),
		cmocka_unit_test(a_small_spread_survives_a_huge_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
