// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

#include <cmocka.h>

#define ROOM (1U << 20)
#define NONE "(none)"

struct bytes {
	char data[16384];
	size_t count;
};

static void put(struct bytes *to, uint64_t value, size_t size)
{
	memcpy(to->data + to->count, &value, size);
	to->count += size;
}

static void put_header(struct bytes *to, uint64_t flags)
{
	const uint32_t words[] = { 0x4A695444, 1, 40, 62, 0, 7 };

	for (size_t i = 0; i < 6; i++)
		put(to, words[i], 4);
	put(to, 0, 8);
	put(to, flags, 8);
}

static void put_prefix(struct bytes *to, uint32_t id, size_t size, int64_t time_ns,
		       uint64_t address)
{
	put(to, id, 4);
	put(to, size, 4);
	put(to, time_ns, 8);
	put(to, 0, 8);
	put(to, address, 8);
}

static void put_load(struct bytes *to, int64_t time_ns, uint64_t start, size_t size,
		     const char *name)
{
	put_prefix(to, 0, 56 + strlen(name) + 1 + size, time_ns, start);
	put(to, start, 8);
	put(to, size, 8);
	put(to, 0, 8);
	memcpy(to->data + to->count, name, strlen(name) + 1);
	to->count += strlen(name) + 1 + size;
}

static void put_move(struct bytes *to, int64_t time_ns, uint64_t from, uint64_t target, size_t size)
{
	put_prefix(to, 1, 64, time_ns, target);
	put(to, from, 8);
	put(to, target, 8);
	put(to, size, 8);
	put(to, 0, 8);
}

static const char *name_at(const struct jit_table *table, uint64_t address, int64_t time_ns,
			   bool or_later)
{
	struct jit_symbol symbol;

	return jit_table_find(table, address, time_ns, or_later, &symbol) ? symbol.name : NONE;
}

/* As a reader sees a file that grows by `step` bytes at a time. */
static void feed_dump(struct jitdump *dump, const struct bytes *file, size_t step,
		      struct jit_table *table)
{
	uint64_t offset = 0;

	for (size_t written = 0; written < file->count;) {
		written = written + step < file->count ? written + step : file->count;
		if (offset < written)
			offset += jitdump_parse(dump, file->data + offset, written - offset, 77,
						table);
	}
}

static void moved_and_reused_code_is_found_by_time(void **state)
{
	struct bytes file = { 0 };

	(void)state;
	put_header(&file, 0);
	put_load(&file, 1100, 0x1000, 5000, "first");
	put_move(&file, 1200, 0x1000, 0x8000, 5000);
	put_load(&file, 1300, 0x1100, 16, "second");
	put_load(&file, 1400, 0x1100, 16, "third");
	for (size_t step = 1; step < file.count; step = step * 3 + 1) {
		size_t room = ROOM;
		struct jit_table table = { .room_bytes = &room };
		struct jitdump dump = { .clock_lead_ns = 1000 };

		feed_dump(&dump, &file, step, &table);
		assert_null(dump.damage);
		assert_int_equal(dump.latest_ns, 400);
		assert_string_equal(name_at(&table, 0x1100, 99, false), NONE);
		assert_string_equal(name_at(&table, 0x1100, 100, false), "first");
		assert_string_equal(name_at(&table, 0x1000 + 4999, 150, false), "first");
		assert_string_equal(name_at(&table, 0x1000 + 5000, 150, false), NONE);
		assert_string_equal(name_at(&table, 0x8100, 150, false), NONE);
		assert_string_equal(name_at(&table, 0x1100, 250, false), NONE);
		assert_string_equal(name_at(&table, 0x8100, 250, false), "first");
		assert_string_equal(name_at(&table, 0x1100, 350, false), "second");
		assert_string_equal(name_at(&table, 0x1100, 450, false), "third");
		jit_table_free(&table);
		assert_int_equal(room, ROOM);
	}
}

static void a_dump_on_another_clock_is_dated_by_its_reading(void **state)
{
	size_t room = ROOM;
	struct jit_table table = { .room_bytes = &room };
	struct jitdump dump = { 0 };
	struct bytes file = { 0 };

	(void)state;
	put_header(&file, 1);
	put_load(&file, 999999, 0x1000, 16, "ticks");
	feed_dump(&dump, &file, file.count, &table);
	assert_string_equal(name_at(&table, 0x1000, 77, false), "ticks");
	jit_table_free(&table);
}

static void damage_keeps_the_names_before_it(void **state)
{
	size_t room = ROOM;
	struct jit_table table = { .room_bytes = &room };
	struct jitdump dump = { 0 };
	struct bytes file = { 0 };

	(void)state;
	put_header(&file, 0);
	put_load(&file, 1, 0x1000, 16, "before");
	put_prefix(&file, 0, 3, 2, 0);
	put_load(&file, 3, 0x2000, 16, "after");
	feed_dump(&dump, &file, file.count, &table);
	assert_non_null(dump.damage);
	assert_string_equal(name_at(&table, 0x1000, 9, false), "before");
	assert_string_equal(name_at(&table, 0x2000, 9, false), NONE);
	jit_table_free(&table);
}

static void map_lines_are_read_in_any_pieces(void **state)
{
	char text[8192];
	size_t count = snprintf(text, sizeof(text),
				"1000 10 two words\n0x2000 0X1F prefixed\r\n\nnonsense\n"
				"3000 10 %05000d\nffffffffffffffff 10 wraps\n"
				"11111111111111111 1 huge\n1000 8 later\n4000 10 unfinish",
				0);

	(void)state;
	for (size_t step = 1; step < count; step = step * 3 + 1) {
		size_t room = ROOM, offset = 0;
		struct jit_table table = { .room_bytes = &room };
		struct perf_map map = { 0 };

		for (size_t written = 0; written < count;) {
			written = written + step < count ? written + step : count;
			offset += perf_map_parse(&map, text + offset, written - offset, 0, &table);
		}
		assert_int_equal(map.bad_lines, 3);
		assert_string_equal(name_at(&table, 0x1000, 1, true), "later");
		assert_string_equal(name_at(&table, 0x1008, 1, true), "two words");
		assert_string_equal(name_at(&table, 0x201e, 1, true), "prefixed");
		assert_int_equal(strlen(name_at(&table, 0x3000, 1, true)), JIT_LONGEST_NAME);
		assert_string_equal(name_at(&table, 0x4000, 1, true), NONE);
		jit_table_free(&table);
	}
}

static void a_map_written_late_names_earlier_samples(void **state)
{
	size_t room = ROOM;
	struct jit_table table = { .room_bytes = &room };

	(void)state;
	jit_table_add(&table, 0x1000, 16, "replaced", 8, 100);
	jit_table_add(&table, 0x1000, 16, "early", 5, 100);
	jit_table_add(&table, 0x1000, 16, "late", 4, 200);
	assert_string_equal(name_at(&table, 0x1000, 50, true), "early");
	assert_string_equal(name_at(&table, 0x1000, 150, true), "early");
	assert_string_equal(name_at(&table, 0x1000, 250, true), "late");
	jit_table_free(&table);
}

static void names_stop_at_their_room(void **state)
{
	size_t room = 4096;
	struct jit_table table = { .room_bytes = &room };

	(void)state;
	for (uint64_t i = 1; i < 1000; i++)
		jit_table_add(&table, i * 0x100, 16, "name", 4, 0);
	assert_true(table.is_full);
	assert_in_range(table.codes.count, 1, 4096 / 64);
	assert_string_equal(name_at(&table, 0x100, 1, false), "name");
	jit_table_free(&table);
	assert_int_equal(room, 4096);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moved_and_reused_code_is_found_by_time),
		cmocka_unit_test(a_dump_on_another_clock_is_dated_by_its_reading),
		cmocka_unit_test(damage_keeps_the_names_before_it),
		cmocka_unit_test(map_lines_are_read_in_any_pieces),
		cmocka_unit_test(a_map_written_late_names_earlier_samples),
		cmocka_unit_test(names_stop_at_their_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
