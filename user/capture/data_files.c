// SPDX-License-Identifier: MIT
#include "capture/data_files.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/writing.h"
#include "capture/format.h"
#include "capture/output.h"

#define BLOCK_BYTES (256UL * 1024)
/* Waiting for the disk once for each of a thousand files would take seconds. */
#define MAX_SYNCED_FILES 8

/* Writes one file after another, in blocks. The first failure is kept, and ends all writing. */
struct sink {
	struct capture_output *output;
	bool wait_for_disk;
	int status;
	char *block;
	size_t used;
	int fd;
	struct written_file *file;
	struct sha256_ctx hash;
};

static void sink_open(struct sink *sink, struct written_file *file)
{
	sink->file = file;
	sink->fd = sink->status ?: output_create_file(sink->output, file->name);
	if (sink->fd < 0)
		sink->status = sink->fd;
	sha256_init(&sink->hash);
}

static void sink_flush(struct sink *sink)
{
	if (!sink->status) {
		sha256_update(&sink->hash, sink->used, (const uint8_t *)sink->block);
		sink->status = write_all(sink->fd, sink->block, sink->used);
	}
	sink->file->bytes += sink->used;
	sink->used = 0;
}

/* Returns the copy, which may be changed until the next call. */
static void *sink_put(struct sink *sink, const void *data, size_t size)
{
	if (sink->used + size > BLOCK_BYTES)
		sink_flush(sink);
	sink->used += size;
	return memcpy(sink->block + sink->used - size, data, size);
}

static void sink_close(struct sink *sink)
{
	sink_flush(sink);
	sink->file->checksum = checksum_finish(&sink->hash);
	if (sink->fd < 0)
		return;
	/* Starting the writeback puts the data ahead of the manifest's own fsync. */
	if (!sink->wait_for_disk)
		sync_file_range(sink->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	else if (!sink->status && fdatasync(sink->fd) && errno != EINVAL)
		sink->status = -errno;
	if (close(sink->fd) && !sink->status)
		sink->status = -errno;
}

/* Numbers the strings from `*next_index` on. */
static void put_strings(struct sink *sink, const struct string_pool *pool, int64_t *next_index)
{
	for (size_t i = 0; i < pool->bucket_count; i++) {
		for (struct pooled_string *at = pool->buckets[i]; at; at = at->next) {
			uint32_t word = at->length | (at->is_cut ? STRING_IS_CUT : 0);

			at->index = (*next_index)++;
			sink_put(sink, &word, sizeof(word));
			sink_put(sink, at->bytes, at->length);
		}
	}
}

static void write_strings(struct sink *sink, const struct recording *recording,
			  struct written_file *file)
{
	int64_t next_index = 0;

	if (!recording->string_bytes)
		return;
	*file = (struct written_file){ .name = "strings.bin" };
	sink_open(sink, file);
	for (size_t i = 0; i < recording->functions.count; i++)
		if (recording->functions.items[i].shape)
			put_strings(sink, &recording->functions.items[i].shape->strings,
				    &next_index);
	sink_close(sink);
}

static struct row *put_row(struct sink *sink, const struct recorded_function *function,
			   const struct row *row)
{
	int64_t *columns = sink_put(sink, row, row_size(function->ring.samples));
	int64_t *samples = columns + ROW_COLUMNS;
	unsigned int left = function->shape ? function->shape->string_columns : 0;

	for (; left; left &= left - 1) {
		int column = __builtin_ctz(left);

		samples[column] = row_knows_sample(row, column)
					  ? string_of_sample(samples[column])->index
					  : -1;
	}
	return (struct row *)columns;
}

static void write_slowest(struct sink *sink, const struct recording *recording,
			  struct written_file *file)
{
	for (size_t i = 0; i < recording->functions.count; i++) {
		const struct recorded_function *function = &recording->functions.items[i];

		if (slowest_count(function) && !*file->name) {
			*file = (struct written_file){ .name = "slowest.bin" };
			sink_open(sink, file);
		}
		for (size_t row = 0; row < slowest_count(function); row++)
			put_row(sink, function, function->dropped->slowest.rows.items[row]);
	}
	if (*file->name)
		sink_close(sink);
}

/* The file has one slot for each retained row, with sequence s in slot s % rows. */
static void write_ring(struct sink *sink, const struct recorded_function *function,
		       struct written_file *file)
{
	size_t rows = function->ring.count;
	uint64_t first_sequence = function->calls_seen - rows;
	size_t position = (rows - first_sequence % rows) % rows;

	sink_open(sink, file);
	for (size_t slot = 0; slot < rows && !sink->status; slot++) {
		put_row(sink, function, ring_at(&function->ring, position))->sequence =
			(int64_t)(first_sequence + position);
		position = position + 1 < rows ? position + 1 : 0;
	}
	sink_close(sink);
}

static void write_section(struct sink *sink, const struct recorded_section *section,
			  struct written_file *file)
{
	if (!section->content)
		return;
	snprintf(file->name, sizeof(file->name), "%s.bin", section->name);
	sink_open(sink, file);
	for (size_t done = 0; done < section->bytes; done += BLOCK_BYTES) {
		size_t left = section->bytes - done;

		sink_put(sink, (const char *)section->content + done,
			 left < BLOCK_BYTES ? left : BLOCK_BYTES);
	}
	sink_close(sink);
}

int data_files_write(struct capture_output *output, const struct recording *recording,
		     struct written_files *files)
{
	auto_free char *block = malloc(BLOCK_BYTES);
	struct sink sink = {
		.output = output,
		.wait_for_disk = recording->called_functions <= MAX_SYNCED_FILES,
		.block = block,
	};

	if (!block)
		return -ENOMEM;
	write_strings(&sink, recording, &files->strings);
	write_slowest(&sink, recording, &files->slowest);
	files->sections = &files->rings[recording->functions.count];
	for (size_t i = 0; i < recording->sections.count; i++)
		write_section(&sink, &recording->sections.items[i], &files->sections[i]);
	for (size_t i = 0; i < recording->functions.count && !sink.status; i++) {
		struct written_file *file = &files->rings[i];

		if (!recording->functions.items[i].ring.count)
			continue;
		snprintf(file->name, sizeof(file->name), "rows.%zu.bin", i);
		write_ring(&sink, &recording->functions.items[i], file);
	}
	return sink.status;
}
