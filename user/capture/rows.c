// SPDX-License-Identifier: MIT
#include "capture/rows.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/checksum.h"
#include "capture/format.h"

#define BLOCK_BYTES (128UL * 1024)

#define fail_damaged(stream, err, format, ...)                                                  \
	fail(err, -EBADMSG, "%s/%s " format "; " DAMAGE_REMEDY, (stream)->capture->folder_path, \
	     (stream)->function->path, ##__VA_ARGS__)

static size_t row_bytes(const struct row_stream *stream)
{
	return stream->function->columns * sizeof(int64_t);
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

static int fail_to_read(const struct row_stream *stream, int status, struct error *err)
{
	if (status == -ENOENT)
		return fail_damaged(stream, err, "is missing");
	if (status == -ELOOP)
		return fail_damaged(stream, err, "is a link or a special file, not a plain file");
	return fail(err, status, "cannot read %s/%s: %s; %s", stream->capture->folder_path,
		    stream->function->path, strerror(-status),
		    status == -EACCES ? "read it as the user who recorded it" : DAMAGE_REMEDY);
}

int row_stream_open(struct row_stream *stream, const struct capture *capture,
		    const struct captured_function *function, struct error *err)
{
	uint64_t bytes = function->ring_rows * function->columns * sizeof(int64_t);
	auto_close int fd = -1;
	struct stat file;

	*stream = (struct row_stream){
		.capture = capture,
		.function = function,
		.sequence = function->calls_seen - function->rows_retained,
	};
	if (!function->path)
		return 0;
	fd = open_within(capture->folder, function->path);
	if (fd < 0 || fstat(fd, &file))
		return fail_to_read(stream, fd < 0 ? fd : -errno, err);
	if ((uint64_t)file.st_size != bytes)
		return fail_damaged(stream, err,
				    "is %s: its size is %" PRIu64
				    " bytes, and the manifest says %" PRIu64,
				    (uint64_t)file.st_size < bytes ? "cut short" : "too long",
				    (uint64_t)file.st_size, bytes);
	stream->block = malloc(MIN(BLOCK_BYTES, bytes + 1));
	if (!stream->block)
		return fail_no_memory(err);
	stream->fd = take_descriptor(&fd);
	return 0;
}

void row_stream_close(struct row_stream *stream)
{
	if (stream->block)
		close(stream->fd);
	free(stream->block);
	stream->block = NULL;
}

/* Buffers at most `most` rows from `slot` on. `hash` may be NULL. */
static int read_block(struct row_stream *stream, uint64_t slot, uint64_t most,
		      struct sha256_ctx *hash, struct error *err)
{
	size_t rows = MIN(most, BLOCK_BYTES / row_bytes(stream));
	size_t bytes = rows * row_bytes(stream);

	for (size_t done = 0; done < bytes;) {
		ssize_t got = pread(stream->fd, (char *)stream->block + done, bytes - done,
				    (off_t)(slot * row_bytes(stream) + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return fail_to_read(stream, -errno, err);
		if (!got)
			return fail_damaged(stream, err, "was cut short while it was being read");
		done += got;
	}
	if (hash)
		sha256_update(hash, bytes, (const uint8_t *)stream->block);
	for (size_t i = 0; stream->capture->swap_bytes && i < bytes / sizeof(int64_t); i++)
		stream->block[i] = (int64_t)__builtin_bswap64(stream->block[i]);
	stream->next = stream->block;
	stream->buffered = rows;
	return 0;
}

static void take_row(struct row_stream *stream, struct stored_row *row)
{
	if (stream->capture->from_observer) {
		row->base = (struct row){ 0 };
		memcpy(&row->base, stream->next, OBSERVER_COLUMNS * sizeof(int64_t));
	} else {
		memcpy(&row->base, stream->next, sizeof(row->base));
	}
	row->columns = stream->next;
	stream->next += stream->function->columns;
	stream->buffered--;
}

static int fail_misplaced(const struct row_stream *stream, uint64_t sequence, struct error *err)
{
	return fail_damaged(stream, err,
			    "does not match the manifest: the row with sequence %" PRIu64
			    " is not in its slot",
			    sequence);
}

int row_stream_next(struct row_stream *stream, struct stored_row *row, struct error *err)
{
	const struct captured_function *function = stream->function;
	uint64_t left = function->calls_seen - stream->sequence;

	if (!left)
		return 0;
	if (!stream->buffered) {
		uint64_t slot = stream->sequence % function->ring_rows;
		int status =
			read_block(stream, slot, MIN(left, function->ring_rows - slot), NULL, err);

		if (status)
			return status;
	}
	take_row(stream, row);
	if ((uint64_t)row->base.sequence != stream->sequence)
		return fail_misplaced(stream, stream->sequence, err);
	stream->sequence++;
	return 1;
}

/* Goes through the buffered rows, the first of which is in `slot`. */
static int check_block(struct row_stream *stream, uint64_t slot, struct call_statistics *statistics,
		       struct error *err)
{
	const struct captured_function *function = stream->function;
	uint64_t oldest = function->calls_seen - function->rows_retained;
	uint64_t oldest_slot = oldest % function->ring_rows;
	struct stored_row row;

	for (; stream->buffered && slot < function->rows_retained; slot++) {
		uint64_t lap = slot < oldest_slot ? function->ring_rows : 0;
		uint64_t sequence = oldest - oldest_slot + lap + slot;

		take_row(stream, &row);
		if ((uint64_t)row.base.sequence != sequence)
			return fail_misplaced(stream, sequence, err);
		if (statistics && statistics_add(statistics, &row.base))
			return fail_no_memory(err);
	}
	return 0;
}

int rows_verify(const struct capture *capture, const struct captured_function *function,
		struct call_statistics *statistics, struct error *err)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	int status = row_stream_open(&stream, capture, function, err);
	struct sha256_ctx hash;

	if (status || !stream.block)
		return status;
	sha256_init(&hash);
	for (uint64_t slot = 0, rows; slot < function->ring_rows; slot += rows) {
		status = read_block(&stream, slot, function->ring_rows - slot, &hash, err);
		if (status)
			return status;
		rows = stream.buffered;
		status = check_block(&stream, slot, statistics, err);
		/* With the whole file hashed, a wrong checksum is the better explanation. */
		if (status && slot + rows < function->ring_rows)
			return status;
	}
	if (strcasecmp(checksum_finish(&hash).text, function->sha256) != 0)
		return fail_damaged(&stream, err,
				    "is damaged: its SHA-256 checksum is not the manifest's");
	return status;
}
