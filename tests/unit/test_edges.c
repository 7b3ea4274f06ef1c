// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* cmocka's; base/error.h has its own */

#include "record/edges/edge_store.h"

static const struct branch_options no_options;
static const int64_t started_ns;

static int set_up(void **state)
{
	const struct recording_limits limits = { .rows = 8, .memory_bytes = 1 << 20, .slowest = 2 };
	struct recording *recording = recording_create(&limits);
	struct error err;

	return recording_add_function(recording, "f") ||
	       edges_create(&no_options, recording, &started_ns, (struct edges **)state, &err);
}

static int tear_down(void **state)
{
	struct edges *edges = *state;

	recording_free(edges->recording);
	edges_free(edges);
	return 0;
}

static uint32_t take(struct edges *edges, pid_t tid, uint64_t edge, int64_t time_ns)
{
	uint32_t id =
		edges_id(edges, (struct code_point){ edge, GENERATED_FILE },
			 (struct code_point){ edge + 1, GENERATED_FILE }, BRANCH_JUMP, time_ns);

	edges_take(edges, tid, id, time_ns);
	return id;
}

static struct call_path end_call(struct edges *edges, pid_t tid, int64_t start_ns, int64_t end_ns)
{
	const struct row row = { .tid = tid, .start_ns = start_ns, .end_ns = end_ns };

	recording_add_row(edges->recording, 0, &row);
	edges_end_call(edges, 0, &row, 0);
	return edges->paths.items[edges->paths.count - 1].path;
}

static size_t size_of(struct call_path path)
{
	return path.ids ? path.ids->length / sizeof(uint32_t) : 0;
}

static void a_full_table_counts_what_it_misses(void **state)
{
	struct edges *edges = *state;

	for (uint32_t i = 0; i < MAX_EDGES; i++)
		assert_int_equal(take(edges, 1, i, 1), i);
	assert_int_equal(take(edges, 2, 7, 10), 7);
	assert_int_equal(end_call(edges, 2, 10, 11).flags, 0);
	assert_int_equal(take(edges, 2, MAX_EDGES, 20), EDGE_NO_ROOM);
	assert_int_equal(end_call(edges, 2, 20, 21).flags, PATH_HAS_GAP);
	assert_int_equal(edges->branches_no_room, 1);
	/* That call took more edges than a trail holds. */
	assert_int_equal(end_call(edges, 1, 1, 30).flags, PATH_HAS_GAP);
}

static void a_long_call_keeps_its_first_edge(void **state)
{
	struct edges *edges = *state;

	take(edges, 1, 1000, 1);
	take(edges, 1, 1001, 2);
	for (int64_t i = 0; i < 1000000; i++)
		take(edges, 1, i % 300, 3 + i);

	struct call_path path = end_call(edges, 1, 2, 2000000);

	assert_int_equal(size_of(path), 301);
	assert_int_equal(path.flags, 0);
	assert_in_range(edges->trail_steps, 302, 4096);
}

static void a_forgotten_thread_is_flagged(void **state)
{
	struct edges *edges = *state;

	for (pid_t tid = 1; tid <= 10000; tid++)
		take(edges, tid, 5, tid);
	assert_in_range(edges->trails.count, 1, 4096);
	assert_int_equal(end_call(edges, 1, 1, 20000).flags, PATH_HAS_GAP);

	struct call_path recent = end_call(edges, 10000, 10000, 20000);

	assert_int_equal(recent.flags, 0);
	assert_int_equal(size_of(recent), 1);
}

static void sets_go_with_their_rows(void **state)
{
	struct edges *edges = *state;

	for (int64_t call = 1; call <= 20000; call++) {
		take(edges, 1, call, 100 * call);
		end_call(edges, 1, 100 * call, 100 * call + (call == 77 ? 50 : 1));
		assert_in_range(edges->sets.count, 1, 2000);
	}
	edges_prune_paths(edges);
	assert_int_equal(edges->paths.count, 8 + 2);
	assert_int_equal(edges->sets.count, 8 + 2);
	assert_true(edges->paths.items[0].start_ns == 7700 ||
		    edges->paths.items[1].start_ns == 7700);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_full_table_counts_what_it_misses),
		TEST(a_long_call_keeps_its_first_edge),
		TEST(a_forgotten_thread_is_flagged),
		TEST(sets_go_with_their_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
