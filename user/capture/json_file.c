// SPDX-License-Identifier: MIT
#include "capture/json_file.h"

#include <ctype.h>
#include <endian.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/units.h"

#define LARGEST_FILE (256LL << 20)
/* Parsed, a value of three bytes can take over 200. uprof's own take fifteen bytes or more. */
#define MAX_VALUES (1 << 24)
#define UTF8_MARK "\xef\xbb\xbf"
#define BLOCK_UNITS 256

enum encoding {
	UTF8,
	UTF16_LITTLE,
	UTF16_BIG
};

struct source {
	int fd;
	off_t offset;
	enum encoding encoding;
	int read_error;
};

static ssize_t read_bytes(struct source *source, void *buffer, size_t size)
{
	ssize_t got = pread(source->fd, buffer, size, source->offset);

	if (got < 0)
		source->read_error = errno;
	else
		source->offset += got;
	return got;
}

/* JSON's escapes are UTF-16 themselves. iconv would load a module, which a static uprof cannot. */
static ssize_t read_utf16(struct source *source, char *buffer, size_t size)
{
	uint16_t units[BLOCK_UNITS];
	size_t fitting = MIN(BLOCK_UNITS, size / sizeof("\\uffff"));
	ssize_t got = read_bytes(source, units, fitting * sizeof(*units));
	char *end = buffer;

	if (got < 0)
		return got;
	for (size_t i = 0; i < got / sizeof(*units); i++) {
		uint16_t unit =
			source->encoding == UTF16_BIG ? be16toh(units[i]) : le16toh(units[i]);

		end += sprintf(end, isascii(unit) ? "%c" : "\\u%04x", unit);
	}
	return end - buffer;
}

static size_t read_source(void *buffer, size_t size, void *context)
{
	struct source *source = context;

	return source->encoding == UTF8 ? read_bytes(source, buffer, size)
					: read_utf16(source, buffer, size);
}

static json_t *load(struct source *source, size_t flags, json_error_t *error)
{
	char mark[4] = "";

	source->offset = 0;
	read_bytes(source, mark, strlen(UTF8_MARK));
	source->encoding = !strncmp(mark, "\xff\xfe", 2)   ? UTF16_LITTLE
			   : !strncmp(mark, "\xfe\xff", 2) ? UTF16_BIG
							   : UTF8;
	if (source->encoding != UTF8)
		source->offset = sizeof(uint16_t);
	else if (strcmp(mark, UTF8_MARK) != 0)
		source->offset = 0;
	return json_load_callback(read_source, source, flags | JSON_REJECT_DUPLICATES, error);
}

/* Counts the marks that open or part values, in strings too, and keeps nothing. */
static bool has_too_many_values(int fd)
{
	char block[1 << 16];
	size_t marks = 0;
	ssize_t got;

	for (off_t at = 0; marks <= MAX_VALUES && (got = pread(fd, block, sizeof(block), at)) > 0;
	     at += got)
		for (ssize_t i = 0; i < got; i++)
			marks += block[i] == ',' || block[i] == '{' || block[i] == '[';
	return marks > MAX_VALUES;
}

int json_file_load(int fd, const char *path, json_t **value, struct error *err)
{
	struct source source = { .fd = fd };
	json_error_t error;
	struct stat file = { 0 };

	if (!fstat(fd, &file) && file.st_size > LARGEST_FILE)
		return fail(err, -EFBIG, "%s is over the %s that a JSON file may have", path,
			    format_size(LARGEST_FILE).text);
	if (file.st_size > MAX_VALUES && has_too_many_values(fd))
		return fail(err, -EFBIG, "%s has over the %d values that a JSON file may have",
			    path, MAX_VALUES);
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
