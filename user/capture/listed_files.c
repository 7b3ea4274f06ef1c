// SPDX-License-Identifier: MIT
#include "capture/listed_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/checksum.h"
#include "capture/rows.h"

#define CUT_MARK "..."

/* Follows no link, and opens no FIFO or device. Fails with -ELOOP for those. */
static int open_within(int folder, const char *path)
{
	auto_free char *copy = strdup(path);
	auto_close int inner = -1;
	char *rest = copy;
	struct stat file;
	int fd;

	if (!copy)
		return -ENOMEM;
	while (strchr(rest, '/')) {
		fd = openat(folder, strsep(&rest, "/"),
			    O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			return errno == ENOTDIR ? -ELOOP : -errno;
		close_descriptor(&inner);
		inner = fd;
		folder = inner;
	}
	if (fstatat(folder, rest, &file, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return -ELOOP;
	fd = openat(folder, rest, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int fail_to_read(const struct capture *capture, const char *path, int status,
			struct error *err)
{
	if (status == -ENOENT)
		return fail_damaged_file(capture, path, err, "is missing");
	if (status == -ELOOP)
		return fail_damaged_file(capture, path, err,
					 "is a link or a special file, not a plain file");
	return fail(err, status, "cannot read %s/%s: %s; %s", capture->folder_path, path,
		    strerror(-status),
		    status == -EACCES ? "read it as the user who recorded it" : DAMAGE_REMEDY);
}

int listed_file_open(const struct capture *capture, const char *path, uint64_t bytes,
		     struct error *err)
{
	auto_close int fd = open_within(capture->folder, path);
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return fail_to_read(capture, path, fd < 0 ? fd : -errno, err);
	if ((uint64_t)file.st_size != bytes)
		return fail_damaged_file(capture, path, err,
					 "is %s: its size is %" PRIu64
					 " bytes, and the manifest says %" PRIu64,
					 (uint64_t)file.st_size < bytes ? "cut short" : "too long",
					 (uint64_t)file.st_size, bytes);
	return take_descriptor(&fd);
}

int listed_file_read(const struct capture *capture, const char *path, int fd, void *to,
		     size_t bytes, uint64_t offset, struct error *err)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t got = pread(fd, (char *)to + done, bytes - done, (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return fail_to_read(capture, path, -errno, err);
		if (!got)
			return fail_damaged_file(capture, path, err,
						 "was cut short while it was being read");
		done += got;
	}
	return 0;
}

int listed_file_load(const struct capture *capture, struct listed_file *file, struct error *err)
{
	auto_close int fd = listed_file_open(capture, file->path, file->bytes, err);
	struct sha256_ctx hash;
	int status;

	if (fd < 0)
		return fd;
	file->content = calloc(1, file->bytes + 1);
	if (!file->content)
		return fail_no_memory(err);
	status = listed_file_read(capture, file->path, fd, file->content, file->bytes, 0, err);
	if (status)
		return status;
	sha256_init(&hash);
	sha256_update(&hash, file->bytes, (const uint8_t *)file->content);
	if (strcasecmp(checksum_finish(&hash).text, file->sha256) != 0)
		return fail_damaged_file(capture, file->path, err,
					 "is damaged: its SHA-256 checksum is not the manifest's");
	return 0;
}

static char *text_to_show(const struct captured_string *string)
{
	char text[LONGEST_STRING * sizeof("\\x00")];
	char *to = text;
	char *valid;

	for (size_t i = 0; i < string->length; i++) {
		if (string->bytes[i])
			*to++ = string->bytes[i];
		else
			to = stpcpy(to, "\\x00");
	}
	stpcpy(to, string->is_cut ? CUT_MARK : "");
	valid = text_valid_utf8(text);
	/* It comes with room for the worst case. */
	return valid ? realloc(valid, strlen(valid) + 1) ?: valid : NULL;
}

static int load_strings(struct capture *capture, struct error *err)
{
	const struct listed_file *file = &capture->strings_file;
	int status = listed_file_load(capture, &capture->strings_file, err);

	for (uint64_t offset = 0; !status && offset < file->bytes;) {
		struct captured_string string;
		uint32_t word = UINT32_MAX;

		if (file->bytes - offset >= sizeof(word))
			memcpy(&word, file->content + offset, sizeof(word));
		if (capture->swap_bytes)
			word = __builtin_bswap32(word);
		string.length = word & ~STRING_IS_CUT;
		string.is_cut = word & STRING_IS_CUT;
		offset += sizeof(word);
		if (string.length > LONGEST_STRING || offset + string.length > file->bytes)
			return fail_damaged_file(capture, file->path, err,
						 "has a string of an impossible length");
		string.bytes = file->content + offset;
		offset += string.length;
		if (vec_reserve(&capture->strings, capture->strings.count + 1))
			return fail_no_memory(err);
		string.text = text_to_show(&string);
		if (!string.text)
			return fail_no_memory(err);
		capture->strings.items[capture->strings.count++] = string;
	}
	return status;
}

static bool slowest_rows_fit(const struct capture *capture,
			     const struct captured_function *function)
{
	for (size_t i = 0; i < function->slowest_rows; i++) {
		struct stored_row row = slowest_row(capture, function, i);

		if (!row_knows_wall(&row.base) || !row_strings_exist(capture, function, &row) ||
		    (uint64_t)row.base.sequence >= function->calls_seen - function->rows_retained)
			return false;
	}
	return true;
}

static int load_slowest(struct capture *capture, struct error *err)
{
	struct listed_file *file = &capture->slowest_file;
	int status = listed_file_load(capture, file, err);
	uint64_t *words = (uint64_t *)file->content;

	if (status)
		return status;
	for (size_t i = 0; capture->swap_bytes && i < file->bytes / sizeof(*words); i++)
		words[i] = __builtin_bswap64(words[i]);
	vec_for_each(function, &capture->functions)
		if (!slowest_rows_fit(capture, function))
			return fail_damaged_file(capture, file->path, err,
						 "has a row that does not match the manifest");
	return 0;
}

int listed_files_load(struct capture *capture, struct error *err)
{
	int status = capture->strings_file.path ? load_strings(capture, err) : 0;

	capture->strings_checked = true;
	if (!status && capture->slowest_file.path)
		status = load_slowest(capture, err);
	return status;
}
