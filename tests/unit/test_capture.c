// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* cmocka's; base/error.h has its own */

#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/row_stream.h"
#include "capture/writer.h"

#define PLENTY (1ULL << 30)
#define OTHER_USER 12345

/* Each test runs in a folder of its own. */
struct bench {
	char folder[32];
	int home;
	struct recording *recording;
	struct capture_output *output;
	struct capture capture;
	struct error err;
};

static const struct capture_facts facts = {
	.pid = 7, .program = "demo", .started_ns = 1, .finished_ns = 2
};

static int set_up(void **state)
{
	struct bench *bench = calloc(1, sizeof(*bench));

	*state = bench;
	if (!bench)
		return -1;
	snprintf(bench->folder, sizeof(bench->folder), "/tmp/uprof-test-XXXXXX");
	bench->home = open(".", O_PATH | O_CLOEXEC);
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	return mkdtemp(bench->folder) ? chdir(bench->folder) : -1;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
	(void)file, (void)kind, (void)walk;
	return remove(path);
}

static int tear_down(void **state)
{
	auto_free struct bench *bench = *state;
	auto_close int home = bench->home;

	capture_close(&bench->capture);
	capture_output_free(bench->output);
	recording_free(bench->recording);
	return fchdir(home) || nftw(bench->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void start(struct bench *bench, uint64_t rows, uint64_t memory_bytes, int functions)
{
	bench->recording = recording_create(
		&(struct recording_limits){ .rows = rows, .memory_bytes = memory_bytes });
	assert_non_null(bench->recording);
	for (int i = 0; i < functions; i++) {
		char label[16];

		snprintf(label, sizeof(label), "f%05d", i);
		assert_int_equal(recording_add_function(bench->recording, label), 0);
	}
}

/* Call number n lasts n + 1 ns, and returns n. */
static void call(struct bench *bench, size_t function, int64_t n)
{
	struct row row = {
		.start_ns = 9 * n, .end_ns = 10 * n + 1, .end_cpu_ns = 1, .return_value = n
	};

	recording_add_row(bench->recording, function, &row);
}

static void call_often(struct bench *bench, size_t function, int64_t calls)
{
	for (int64_t n = 0; n < calls; n++)
		call(bench, function, n);
}

static int claim(struct bench *bench, const char *path)
{
	return capture_output_claim(path, "demo", &bench->output, &bench->err);
}

static const struct captured_function *write_and_read(struct bench *bench)
{
	assert_int_equal(claim(bench, "out"), 0);
	assert_int_equal(capture_write(bench->output, bench->recording, &facts, &bench->err), 0);
	if (capture_open("out", CHECK_EVERYTHING, &bench->capture, &bench->err))
		assert_string_equal(bench->err.message, "");
	return bench->capture.functions.items;
}

/* Reads the file by the format's rule alone, and then through the reader. */
static void assert_newest_calls(struct bench *bench, const struct captured_function *function,
				uint64_t calls, uint64_t rows)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	auto_close int fd = openat(bench->capture.folder, function->path, O_RDONLY);
	struct stored_row streamed;

	assert_int_equal(function->calls_seen, calls);
	assert_int_equal(function->ring_rows, rows);
	assert_int_equal(lseek(fd, 0, SEEK_END), rows * sizeof(struct row));
	assert_int_equal(row_stream_open(&stream, &bench->capture, function, &bench->err), 0);
	for (uint64_t n = calls - rows; n < calls; n++) {
		struct row row;

		assert_int_equal(pread(fd, &row, sizeof(row), (off_t)(n % rows * sizeof(row))),
				 sizeof(row));
		assert_int_equal(row.sequence, n);
		assert_int_equal(row.return_value, n);
		assert_int_equal(row_stream_next(&stream, &streamed, &bench->err), 1);
		assert_memory_equal(&streamed.base, &row, sizeof(row));
	}
	assert_int_equal(row_stream_next(&stream, &streamed, &bench->err), 0);
	assert_int_equal(function->statistics.wall.total, calls * (calls + 1) / 2);
	assert_int_equal(function->statistics.wall.min, 1);
	assert_int_equal(function->statistics.wall.max, calls);
}

static void assert_access(const char *path, mode_t mode, uid_t owner)
{
	struct stat file;

	assert_int_equal(lstat(path, &file), 0);
	assert_int_equal(file.st_mode & ALLPERMS, mode);
	assert_int_equal(file.st_uid, owner);
}

static void rings_keep_the_newest_calls_and_statistics_cover_all(void **state)
{
	static const int calls[] = { 1, 5, 256, 257, 2999, 3000, 3001, 6000, 10007 };
	const struct captured_function *functions;

	start(*state, 3000, PLENTY, ARRAY_SIZE(calls) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		call_often(*state, i, calls[i]);
	functions = write_and_read(*state);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		assert_newest_calls(*state, &functions[i], calls[i],
				    calls[i] < 3000 ? calls[i] : 3000);
	assert_null(functions[ARRAY_SIZE(calls)].path);
}

static void late_rows_go_back_to_their_place(void **state)
{
	const struct captured_function *functions;

	start(*state, 300, PLENTY, 2);
	for (int n = 0; n < 1024; n++)
		call(*state, 0, n ^ 63);
	for (int n = 999; n >= 0; n--)
		call(*state, 1, n);
	functions = write_and_read(*state);
	assert_newest_calls(*state, &functions[0], 1024, 300);
	assert_newest_calls(*state, &functions[1], 1000, 300);
}

static void the_cap_holds_and_leaves_rows_for_latecomers(void **state)
{
	const struct captured_function *functions;
	struct bench *bench = *state;

	start(bench, 16000, 1000 * sizeof(struct row), 2);
	call_often(bench, 0, 5000);
	call_often(bench, 1, 5000);
	assert_int_equal(recording_add_function(bench->recording, "loaded later"), 0);
	call_often(bench, 2, 100);
	functions = write_and_read(bench);
	assert_newest_calls(bench, &functions[0], 5000, 968);
	assert_newest_calls(bench, &functions[1], 5000, 32);
	assert_int_equal(functions[2].rows_retained, 0);
	assert_int_equal(functions[2].statistics.wall.total, 5050);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void barely_called_functions_take_little_memory(void **state)
{
	size_t before = heap_bytes();

	start(*state, 16000, PLENTY, 10000);
	for (int i = 0; i < 10000; i += 10)
		call_often(*state, i, 3);
	assert_in_range(heap_bytes() - before, 0, 6 << 20);
}

static void flagged_values_are_counted_but_not_timed(void **state)
{
	const struct call_statistics *statistics;
	struct bench *bench = *state;
	struct row row = {
		.end_ns = 100, .end_cpu_ns = 50, .runqueue_ns = 20, .blocked_ns = 10, .raised = 1
	};

	start(bench, 2, PLENTY, 1);
	recording_add_row(bench->recording, 0, &row);
	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++) {
		row.flags = 1 << bit;
		recording_add_row(bench->recording, 0, &row);
	}
	statistics = &write_and_read(bench)->statistics;
	assert_int_equal(statistics->raised, 5);
	assert_int_equal(statistics->wall.total, 200);
	assert_int_equal(statistics->cpu.total, 50);
	assert_int_equal(statistics->split_wall, 100);
	assert_int_equal(statistics->runqueue, 20);
	assert_int_equal(statistics->blocked, 10);
	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++)
		assert_int_equal(statistics->flagged[bit], 1);
}

static void labels_of_any_bytes_stay_apart(void **state)
{
	struct bench *bench = *state;
	const struct captured_function *functions;

	start(bench, 10, PLENTY, 0);
	assert_int_equal(recording_add_function(bench->recording, "../\"\n\xff"), 0);
	assert_int_equal(recording_add_function(bench->recording, "../\"\n\\xff"), 0);
	call_often(bench, 0, 1);
	call_often(bench, 1, 2);
	functions = write_and_read(bench);
	assert_string_equal(functions[0].label, "../\"\n\\xff");
	assert_string_equal(functions[1].label, "../\"\n\\xff #2");
	assert_newest_calls(bench, &functions[1], 2, 2);
}

static const char *manifest_text(const struct bench *bench, const char *object, const char *key)
{
	return json_string_value(
		json_object_get(json_object_get(bench->capture.manifest, object), key));
}

static void facts_reach_the_manifest(void **state)
{
	const struct function_facts described = {
		.file = "/bin/demo", .address = UINT64_MAX, .calls_lost = 3, .cost = { 600, 250 }
	};
	const struct blind_interval blind = { 8, 100, 200, "exec" };
	auto_close int source = open("source", O_RDWR | O_CREAT, 0600);
	const struct captured_function *function;
	struct bench *bench = *state;

	start(bench, 10, PLENTY, 1);
	assert_int_equal(write(source, "abc", 3), 3);
	assert_int_equal(recording_add_source(bench->recording, "/bin/demo", source, &bench->err),
			 0);
	assert_int_equal(recording_describe_function(bench->recording, 0, &described), 0);
	assert_int_equal(recording_add_open_call(bench->recording, 0,
						 &(struct row){ .start_ns = INT64_MAX }),
			 0);
	for (int i = 0; i < 10001; i++) {
		assert_int_equal(recording_add_blind_interval(bench->recording, &blind), 0);
		assert_int_equal(recording_count_error(bench->recording, "full", "wait", 2), 0);
		assert_int_equal(recording_name_thread(bench->recording, 9, i ? "new" : "old"), 0);
	}
	function = write_and_read(bench);
	assert_int_equal(function->facts.address, UINT64_MAX);
	assert_int_equal(function->facts.calls_lost, 3);
	assert_int_equal(function->facts.cost.in_row_ns, 250);
	assert_int_equal(function->oldest_open_ns, INT64_MAX);
	assert_int_equal(bench->capture.blind_intervals.count, 10000);
	assert_int_equal(bench->capture.blind_interval_count, 10001);
	assert_int_equal(bench->capture.errors.items[0].count, 20002);
	assert_string_equal(manifest_text(bench, "threadNames", "9"), "new");
	assert_string_equal(manifest_text(bench, "sources", "/bin/demo"),
			    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void a_capture_is_private_to_the_sudo_user_whatever_the_umask(void **state)
{
	uid_t owner = geteuid() ?: OTHER_USER; /* only root heeds SUDO_UID */
	mode_t previous = umask(0777);

	setenv("SUDO_UID", "12345", 1);
	start(*state, 10, PLENTY, 1);
	call_often(*state, 0, 1);
	write_and_read(*state);
	umask(previous);
	assert_access("out", 0700, owner);
	assert_access("out/manifest.json", 0600, owner);
	assert_access("out/rows.0.bin", 0600, owner);
}

static void assert_refused(const char *path, const char *words)
{
	struct capture_output *output = NULL;
	struct error err;

	assert_true(capture_output_claim(path, "demo", &output, &err) < 0);
	assert_non_null(strstr(err.message, words));
}

static void nothing_that_exists_is_claimed(void **state)
{
	start(*state, 10, PLENTY, 1);
	write_and_read(*state);
	assert_int_equal(mkdir("empty", 0700), 0);
	assert_int_equal(symlink("empty", "link"), 0);
	assert_refused("out", "holds a capture");
	assert_refused(".", "is not empty");
	assert_refused("out/manifest.json", "not a folder");
	assert_refused("link/", "not a folder");
	assert_refused("no/such", "parent folder does not exist");
	assert_int_equal(rmdir("empty"), 0);
}

static void an_empty_folder_is_claimed_once_and_given_back(void **state)
{
	struct bench *bench = *state;

	assert_int_equal(mkdir("out", 0700) || chmod("out", 0755), 0);
	assert_int_equal(claim(bench, "out/"), 0);
	assert_access("out", 0700, geteuid());
	assert_refused("out", "another uprof");
	assert_true(capture_open("out", CHECK_EVERYTHING, &bench->capture, &bench->err) < 0);
	assert_non_null(strstr(bench->err.message, "unfinished"));
	capture_output_free(take_pointer(bench->output));
	assert_access("out", 0755, geteuid());
	assert_int_equal(rmdir("out"), 0);
}

static void default_names_are_safe_and_distinct(void **state)
{
	struct capture_output *outputs[5];
	struct bench *bench = *state;

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		assert_int_equal(
			capture_output_claim(NULL, "/bin/a b\033", &outputs[i], &bench->err), 0);
		assert_memory_equal(capture_output_path(outputs[i]), "uprof-a_b_-2", 12);
	}
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		capture_output_free(outputs[i]);
	assert_int_equal(rmdir(bench->folder) || mkdir(bench->folder, 0700), 0);
}

static void a_planted_link_is_not_written_through(void **state)
{
	struct bench *bench = *state;

	start(bench, 10, PLENTY, 1);
	call_often(bench, 0, 1);
	assert_int_equal(claim(bench, "out"), 0);
	assert_int_equal(symlink("../victim", "out/rows.0.bin"), 0);
	assert_int_equal(capture_write(bench->output, bench->recording, &facts, &bench->err),
			 -EEXIST);
	assert_int_equal(access("victim", F_OK), -1);
}

static void assert_limit_leaves_nothing(struct bench *bench, rlim_t bytes)
{
	struct rlimit before;
	int status;

	assert_int_equal(claim(bench, "out"), 0);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, before.rlim_max }), 0);
	status = capture_write(bench->output, bench->recording, &facts, &bench->err);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(status, -EFBIG);
	assert_non_null(strstr(bench->err.message, "ulimit -f"));
	capture_output_free(take_pointer(bench->output));
	assert_int_equal(access("out", F_OK), -1);
}

static void a_size_limit_leaves_no_half_capture(void **state)
{
	start(*state, 10, PLENTY, 2);
	call_often(*state, 0, 1);
	call_often(*state, 1, 5);
	assert_limit_leaves_nothing(*state, 200);  /* met in the second ring */
	assert_limit_leaves_nothing(*state, 1000); /* met in the manifest */
}

static void after_years_of_uptime_the_window_widens_to_what_a_double_holds(void **state)
{
	const int64_t years_ns = 1LL << 57; /* doubles are 32 apart here */
	const struct capture_facts late = { .started_ns = years_ns + 31,
					    .finished_ns = years_ns + 65 };
	struct bench *bench = *state;

	start(bench, 4, 1 << 20, 1);
	assert_int_equal(claim(bench, "out"), 0);
	assert_int_equal(capture_write(bench->output, bench->recording, &late, &bench->err), 0);
	assert_int_equal(capture_open("out", CHECK_EVERYTHING, &bench->capture, &bench->err), 0);
	assert_int_equal(bench->capture.started_ns, years_ns);
	assert_int_equal(bench->capture.finished_ns, years_ns + 96);
}

#define bench_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(rings_keep_the_newest_calls_and_statistics_cover_all),
		bench_test(late_rows_go_back_to_their_place),
		bench_test(the_cap_holds_and_leaves_rows_for_latecomers),
		bench_test(barely_called_functions_take_little_memory),
		bench_test(flagged_values_are_counted_but_not_timed),
		bench_test(labels_of_any_bytes_stay_apart),
		bench_test(facts_reach_the_manifest),
		bench_test(after_years_of_uptime_the_window_widens_to_what_a_double_holds),
		bench_test(a_capture_is_private_to_the_sudo_user_whatever_the_umask),
		bench_test(nothing_that_exists_is_claimed),
		bench_test(an_empty_folder_is_claimed_once_and_given_back),
		bench_test(default_names_are_safe_and_distinct),
		bench_test(a_planted_link_is_not_written_through),
		bench_test(a_size_limit_leaves_no_half_capture),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
