// SPDX-License-Identifier: MIT
#include "capture/row_stream.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/checksum.h"
#include "capture/listed_files.h"

#define BLOCK_BYTES (128UL * 1024)

#define fail_damaged(stream, err, ...) \
	fail_damaged_file((stream)->capture, (stream)->function->path, err, __VA_ARGS__)

static size_t row_bytes(const struct row_stream *stream)
{
	return stream->function->columns * sizeof(int64_t);
}

int row_stream_open(struct row_stream *stream, const struct capture *capture,
		    const struct captured_function *function, struct error *err)
{
	uint64_t bytes = function->ring_rows * function->columns * sizeof(int64_t);
	auto_close int fd = -1;

	*stream = (struct row_stream){
		.capture = capture,
		.function = function,
		.sequence = function->calls_seen - function->rows_retained,
	};
	if (!function->path)
		return 0;
	fd = listed_file_open(capture, function->path, bytes, err);
	if (fd < 0)
		return fd;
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
	int status = listed_file_read(stream->capture, stream->function->path, stream->fd,
				      stream->block, bytes, slot * row_bytes(stream), err);

	if (status)
		return status;
	if (hash)
		sha256_update(hash, bytes, (const uint8_t *)stream->block);
	listed_file_order_words(stream->capture, stream->block, bytes);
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

struct stored_row slowest_row(const struct capture *capture,
			      const struct captured_function *function, size_t index)
{
	const int64_t *first =
		(const int64_t *)(capture->slowest_file.content + function->slowest_offset);
	struct stored_row row = { .columns = first + index * function->columns };

	memcpy(&row.base, row.columns, sizeof(row.base));
	return row;
}

bool row_strings_exist(const struct capture *capture, const struct captured_function *function,
		       const struct stored_row *row)
{
	for (size_t i = 0; i < function->samples.count; i++)
		if (row_sample(capture, function, row, i).known != row_knows_sample(&row->base, i))
			return false;
	return true;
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
		if (stream->capture->strings_checked &&
		    !row_strings_exist(stream->capture, function, &row))
			return fail_damaged(stream, err,
					    "names a string that the capture does not have");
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
	return listed_file_check_hash(capture, function->path, function->sha256, &hash, err)
		       ?: status;
}
