// SPDX-License-Identifier: MIT
/*
 * Stands in for libFuzzer in the ordinary build. Run from the top of the tree, fuzz_NAME replays
 * the files in seeds/NAME/ as one test each; given files, it replays those.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

static void replay(void **path)
{
	auto_close int fd = open(*path, O_RDONLY | O_CLOEXEC);
	auto_free uint8_t *data = NULL;
	struct stat file;

	require(fd >= 0 && !fstat(fd, &file));
	data = malloc(file.st_size ?: 1);
	require(data && read(fd, data, file.st_size) == file.st_size);
	LLVMFuzzerTestOneInput(data, file.st_size);
}

static int replay_all(char **paths, size_t count)
{
	auto_free struct CMUnitTest *tests = calloc(count, sizeof(*tests));

	require(tests);
	for (size_t i = 0; i < count; i++)
		tests[i] = (struct CMUnitTest){ paths[i], replay, .initial_state = paths[i] };
	return _cmocka_run_group_tests("seeds", tests, count, NULL, NULL) != 0;
}

int main(int argc, char **argv)
{
	auto_free char *pattern = text_format("tests/fuzz/seeds/%s/*",
					      program_invocation_short_name + strlen("fuzz_"));
	auto_cleanup(globfree) glob_t seeds = { 0 };

	if (argc > 1)
		return replay_all(argv + 1, argc - 1);
	if (!pattern || glob(pattern, 0, NULL, &seeds)) {
		fprintf(stderr, "found no seeds; run this from the top of the source tree\n");
		return 1;
	}
	return replay_all(seeds.gl_pathv, seeds.gl_pathc);
}
