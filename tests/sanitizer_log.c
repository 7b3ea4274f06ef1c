// SPDX-License-Identifier: MIT
/*
 * Linked into the sanitized programs, this copies what a sanitizer prints into the file that
 * UPROF_TEST_SANITIZER_LOG names: a count of bytes, then the text. The file is mapped at the start,
 * as a child that has since lost its privileges or its descriptors could not open it.
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static struct {
	uint64_t used;
	char text[];
} * shared;
static size_t room;
static const char *test_name;

__attribute__((constructor)) static void map_log(void)
{
	auto_close int fd = open(getenv("UPROF_TEST_SANITIZER_LOG") ?: "", O_RDWR | O_CLOEXEC);
	struct stat file;
	void *mapped;

	if (fd < 0 || fstat(fd, &file) || (size_t)file.st_size < sizeof(*shared))
		return;
	mapped = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	shared = mapped == MAP_FAILED ? NULL : mapped;
	room = file.st_size - sizeof(*shared);
	test_name = getenv("PYTEST_CURRENT_TEST") ?: program_invocation_short_name;
}

static void append(const char *text)
{
	size_t bytes = strlen(text);
	uint64_t at = __atomic_fetch_add(&shared->used, bytes, __ATOMIC_RELAXED);

	if (at + bytes <= room)
		memcpy(shared->text + at, text, bytes);
}

void __sanitizer_on_print(const char *text)
{
	if (!shared)
		return;
	if (test_name) {
		append("\nIn ");
		append(take_pointer(test_name));
		append(":\n");
	}
	append(text);
}

/* uprof must get NULL from malloc to say that it is out of memory. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:exitcode=99";
}

const char *__ubsan_default_options(void)
{
	return "print_stacktrace=1";
}
