// SPDX-License-Identifier: MIT
#include "capture/json_file.h"

#include <iconv.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/units.h"

#define LARGEST_FILE (256LL << 20)
/* Parsed, a value of three bytes can take over 200. uprof's own take fifteen bytes or more. */
#define MOST_VALUES (1 << 24)
#define UTF8_MARK "\xef\xbb\xbf"
#define BLOCK_BYTES 512

struct source {
	int fd;
	off_t offset;
	bool is_utf16;
	iconv_t from_utf16;
	int read_error;
};

static size_t read_source(void *buffer, size_t size, void *context)
{
	struct source *source = context;
	char block[BLOCK_BYTES];
	ssize_t got = source->is_utf16 ? pread(source->fd, block, sizeof(block), source->offset)
				       : pread(source->fd, buffer, size, source->offset);
	size_t unread = got;
	char *from = block;
	char *to = buffer;

	if (got < 0)
		source->read_error = errno;
	if (got <= 0)
		return got;
	if (!source->is_utf16) {
		source->offset += got;
		return got;
	}
	/* What does not fit, or is half a character, is read again next time. */
	iconv(source->from_utf16, &from, &unread, &to, &size);
	source->offset += from - block;
	return to == buffer ? (size_t)-1 : (size_t)(to - (char *)buffer);
}

static json_t *load(struct source *source, size_t flags, json_error_t *error)
{
	char mark[4] = "";
	json_t *value;

	if (pread(source->fd, mark, strlen(UTF8_MARK), 0) < 0)
		source->read_error = errno;
	source->offset = strcmp(mark, UTF8_MARK) ? 0 : (off_t)strlen(UTF8_MARK);
	source->is_utf16 = !strncmp(mark, "\xff\xfe", 2) || !strncmp(mark, "\xfe\xff", 2);
	if (source->is_utf16) {
		source->from_utf16 = iconv_open("UTF-8", "UTF-16");
		source->is_utf16 = (intptr_t)source->from_utf16 != -1;
	}
	value = json_load_callback(read_source, source, flags | JSON_REJECT_DUPLICATES, error);
	if (source->is_utf16)
		iconv_close(source->from_utf16);
	return value;
}

/* Counts the marks that open or part values, in strings too, and keeps nothing. */
static bool has_too_many_values(int fd)
{
	char block[1 << 16];
	size_t marks = 0;
	ssize_t got;

	for (off_t at = 0; marks <= MOST_VALUES && (got = pread(fd, block, sizeof(block), at)) > 0;
	     at += got)
		for (ssize_t i = 0; i < got; i++)
			marks += block[i] == ',' || block[i] == '{' || block[i] == '[';
	return marks > MOST_VALUES;
}

int json_file_load(int fd, const char *path, json_t **value, struct error *err)
{
	struct source source = { .fd = fd };
	json_error_t error;
	struct stat file = { 0 };

	if (!fstat(fd, &file) && file.st_size > LARGEST_FILE)
		return fail(err, -EFBIG, "%s is over the %s that a JSON file may have", path,
			    format_size(LARGEST_FILE).text);
	if (file.st_size > MOST_VALUES && has_too_many_values(fd))
		return fail(err, -EFBIG, "%s has over the %d values that a JSON file may have",
			    path, MOST_VALUES);
	errno = 0;
	*value = load(&source, 0, &error);
	/* An integer beyond 64 bits, perhaps under a key that means nothing to us. */
	if (!*value && json_error_code(&error) == json_error_numeric_overflow)
		*value = load(&source, JSON_DECODE_INT_AS_REAL, &error);
	if (*value)
		return 0;
	if (source.read_error)
		return fail(err, -source.read_error, "cannot read %s: %s", path,
			    strerror(source.read_error));
	/* Jansson leaves most failures of malloc() unnamed, or calls them bad syntax. */
	if (errno == ENOMEM || json_error_code(&error) == json_error_out_of_memory)
		return fail_no_memory(err);
	if (json_error_code(&error) == json_error_premature_end_of_input)
		return fail(err, -EBADMSG, "%s is cut short", path);
	return fail(err, -EBADMSG, "%s has invalid JSON at line %d, column %d (%s)", path,
		    error.line, error.column, error.text);
}
