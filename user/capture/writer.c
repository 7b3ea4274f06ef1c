// SPDX-License-Identifier: MIT
#include "capture/writer.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/writing.h"
#include "capture/manifest_build.h"
#include "capture/output.h"

#define BLOCK_ROWS 2048
/* Waiting for the disk once for each of a thousand files would take seconds. */
#define MOST_SYNCED_FILES 8

/* The file has one slot for each retained row, with sequence s in slot s % rows. */
static int write_ring(int fd, const struct recorded_function *function, struct checksum *checksum)
{
	size_t rows = function->ring.count;
	uint64_t first_sequence = function->calls_seen - rows;
	size_t position = (rows - first_sequence % rows) % rows;
	auto_free struct row *block = malloc(MIN(rows, BLOCK_ROWS) * sizeof(*block));
	struct sha256_ctx context;
	int status = 0;

	if (!block)
		return -ENOMEM;
	sha256_init(&context);
	for (size_t slot = 0; slot < rows && !status; slot += BLOCK_ROWS) {
		size_t count = MIN(rows - slot, BLOCK_ROWS);

		for (size_t i = 0; i < count; i++) {
			block[i] = *ring_at(&function->ring, position);
			block[i].sequence = (int64_t)(first_sequence + position);
			position = position + 1 < rows ? position + 1 : 0;
		}
		sha256_update(&context, count * sizeof(*block), (const uint8_t *)block);
		status = write_all(fd, block, count * sizeof(*block));
	}
	*checksum = checksum_finish(&context);
	return status;
}

static int write_ring_file(struct capture_output *output, const struct recorded_function *function,
			   bool wait_for_disk, struct ring_file *file)
{
	auto_close int fd = output_create_file(output, file->name);
	int status = fd < 0 ? fd : write_ring(fd, function, &file->checksum);

	if (status)
		return status;
	/* Starting the writeback puts the data ahead of the manifest's own fsync. */
	if (!wait_for_disk)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	else if (fdatasync(fd) && errno != EINVAL)
		return -errno;
	return close(take_descriptor(&fd)) ? -errno : 0;
}

static int write_ring_files(struct capture_output *output, const struct recording *recording,
			    struct ring_file *files)
{
	bool wait_for_disk = recording->called_functions <= MOST_SYNCED_FILES;
	int status = 0;

	for (size_t i = 0; i < recording->functions.count && !status; i++) {
		const struct recorded_function *function = &recording->functions.items[i];

		if (!function->ring.count)
			continue;
		snprintf(files[i].name, sizeof(files[i].name), "rows.%zu.bin", i);
		status = write_ring_file(output, function, wait_for_disk, &files[i]);
	}
	return status;
}

static int print_member(FILE *to, const char *before, const char *key, const json_t *value)
{
	json_auto_t *name = json_string(key);
	auto_free char *name_text = json_dumps(name, JSON_ENCODE_ANY);
	auto_free char *value_text = json_dumps(value, JSON_ENCODE_ANY);

	if (!name_text || !value_text)
		return -ENOMEM;
	return fprintf(to, "%s%s: %s", before, name_text, value_text) < 0 ? -errno : 0;
}

/* One function at a time, so that thousands of them need no tree in memory. */
static int print_timing(FILE *to, json_t *labels, const struct recording *recording,
			const struct ring_file *files)
{
	void *label = json_object_iter(labels);
	int status = fputs(",\n  \"timing\": {", to) < 0 ? -errno : 0;

	for (size_t i = 0; i < recording->functions.count && !status; i++) {
		json_auto_t *entry =
			manifest_build_function(&recording->functions.items[i], &files[i]);

		status = print_member(to, i ? ",\n    " : "\n    ", json_object_iter_key(label),
				      entry);
		label = json_object_iter_next(labels, label);
	}
	if (!status && (fputs("\n  }\n}\n", to) < 0 || fflush(to)))
		return -errno;
	return status;
}

static int write_manifest(struct capture_output *output, const struct recording *recording,
			  const struct capture_facts *facts, const struct ring_file *files)
{
	json_auto_t *head = manifest_build_head(recording, facts);
	auto_close int fd = output_begin_manifest(output);
	auto_fclose FILE *to = NULL;
	const char *before = "{\n  ";

	if (fd < 0)
		return fd;
	to = head ? fdopen(fd, "w") : NULL;
	if (!to)
		return -ENOMEM;
	take_descriptor(&fd);
	for (void *at = json_object_iter(head); at; at = json_object_iter_next(head, at)) {
		int status = print_member(to, before, json_object_iter_key(at),
					  json_object_iter_value(at));

		if (status)
			return status;
		before = ",\n  ";
	}
	return print_timing(to, json_object_get(head, "sampleColumns"), recording, files);
}

int capture_write(struct capture_output *output, const struct recording *recording,
		  const struct capture_facts *facts, struct error *err)
{
	IGNORE_SIZE_SIGNAL_IN_SCOPE;
	auto_free struct ring_file *files = calloc(recording->functions.count + 1, sizeof(*files));
	int status = files ? write_ring_files(output, recording, files) : -ENOMEM;

	if (!status)
		status = write_manifest(output, recording, facts, files);
	if (!status)
		status = output_publish(output);
	if (!status)
		return 0;
	output_discard(output);
	return output_fail(output, status, err);
}
