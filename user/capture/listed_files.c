// SPDX-License-Identifier: MIT
#include "capture/listed_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
/* A hole takes no room on disk, so a tiny file could claim any amount of memory. */
#define MAX_HOLE_BYTES (4 << 20)

static bool stays_in_folder(const char *path)
{
	return *path && *path != '/' && strcmp(path, "..") != 0 && !text_starts_with(path, "../") &&
	       !strstr(path, "/../") && !text_ends_with(path, "/..");
}

void listed_file_check_keys(const struct fields *entry, const char *path, const char *sha256)
{
	const size_t digits = sizeof(struct checksum) - 1;

	if (path && !stays_in_folder(path))
		fields_reject(entry, "path", "is not a file within the capture's folder");
	if (sha256 && (strspn(sha256, HEX_DIGITS) != digits || sha256[digits]))
		fields_reject(entry, "sha256", "is not 64 hexadecimal digits");
}

void listed_file_parse(const struct fields *root, const char *key, struct listed_file *file)
{
	struct fields entry = field_object(root, key, OPTIONAL);

	if (!entry.object)
		return;
	file->path = field_text(&entry, "path", REQUIRED);
	file->sha256 = field_text(&entry, "sha256", REQUIRED);
	file->bytes = field_count(&entry, "bytes", REQUIRED);
	listed_file_check_keys(&entry, file->path, file->sha256);
}

static int add_name(file_names *names, const json_t *entry)
{
	const char *name = json_string_value(json_object_get(entry, "path"));

	return name && !strchr(name, '/') ? vec_push(names, name) : 0;
}

int listed_file_names(json_t *manifest, file_names *names)
{
	const char *key;
	json_t *entry;
	int status;

	if (!manifest)
		return -EBADMSG;
	status = add_name(names, json_object_get(manifest, "strings"))
			 ?: add_name(names, json_object_get(manifest, "slowest"));
	json_object_foreach(json_object_get(manifest, "timing"), key, entry) {
		status = status ?: add_name(names, entry);
	}
	json_object_foreach(json_object_get(manifest, SECTIONS_KEY), key, entry) {
		status = status ?: add_name(names, json_object_get(entry, "file"));
	}
	return status ?: vec_push(names, MANIFEST_NAME);
}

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

int listed_file_check_hash(const struct capture *capture, const char *path, const char *sha256,
			   struct sha256_ctx *hash, struct error *err)
{
	if (!strcasecmp(checksum_finish(hash).text, sha256))
		return 0;
	return fail_damaged_file(capture, path, err,
				 "is damaged: its SHA-256 checksum is not the manifest's");
}

void listed_file_order_words(const struct capture *capture, void *words, size_t bytes)
{
	uint64_t *word = words;

	for (size_t i = 0; capture->swap_bytes && i < bytes / sizeof(*word); i++)
		word[i] = __builtin_bswap64(word[i]);
}

/* 0 where the file system cannot tell. */
static uint64_t hole_bytes(int fd, off_t size)
{
	uint64_t total = 0;

	for (off_t at = lseek(fd, 0, SEEK_HOLE); at >= 0 && at < size;) {
		off_t data = lseek(fd, at, SEEK_DATA);

		if (data <= at)
			return total + (data < 0 && errno == ENXIO ? size - at : 0);
		total += data - at;
		at = lseek(fd, data, SEEK_HOLE);
	}
	return total;
}

int listed_file_load(const struct capture *capture, struct listed_file *file, struct error *err)
{
	auto_close int fd = listed_file_open(capture, file->path, file->bytes, err);
	struct sha256_ctx hash;
	int status;

	if (fd < 0)
		return fd;
	if (hole_bytes(fd, (off_t)file->bytes) > MAX_HOLE_BYTES)
		return fail_damaged_file(capture, file->path, err,
					 "is damaged: over %s of it was never written",
					 format_size(MAX_HOLE_BYTES).text);
	file->content = calloc(1, file->bytes + 1);
	if (!file->content)
		return fail_no_memory(err);
	status = listed_file_read(capture, file->path, fd, file->content, file->bytes, 0, err);
	if (status)
		return status;
	sha256_init(&hash);
	sha256_update(&hash, file->bytes, (const uint8_t *)file->content);
	return listed_file_check_hash(capture, file->path, file->sha256, &hash, err);
}
