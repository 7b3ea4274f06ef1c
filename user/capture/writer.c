// SPDX-License-Identifier: MIT
#include "capture/writer.h"

#include "base/cleanup.h"
#include "base/writing.h"
#include "capture/data_files.h"
#include "capture/output.h"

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
			const struct written_files *files)
{
	uint64_t slowest_offset = 0;
	void *label = json_object_iter(labels);
	int status = fputs(",\n  \"timing\": {", to) < 0 ? -errno : 0;

	for (size_t i = 0; i < recording->functions.count && !status; i++) {
		const struct recorded_function *function = &recording->functions.items[i];
		json_auto_t *entry =
			manifest_build_function(function, &files->rings[i], slowest_offset);

		slowest_offset += slowest_count(function) * row_size(function->ring.samples);
		status = print_member(to, i ? ",\n    " : "\n    ", json_object_iter_key(label),
				      entry);
		label = json_object_iter_next(labels, label);
	}
	if (!status && (fputs("\n  }\n}\n", to) < 0 || fflush(to)))
		return -errno;
	return status;
}

static int write_manifest(struct capture_output *output, const struct recording *recording,
			  const struct capture_facts *facts, const struct written_files *files)
{
	json_auto_t *head = manifest_build_head(recording, facts, files);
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
	size_t count = recording->functions.count + recording->sections.count;
	auto_free struct written_files *files =
		calloc(1, sizeof(*files) + count * sizeof(files->rings[0]));
	int status = files ? data_files_write(output, recording, files) : -ENOMEM;

	if (!status)
		status = write_manifest(output, recording, facts, files);
	if (!status)
		status = output_publish(output);
	if (!status)
		return 0;
	output_discard(output);
	return output_fail(output, status, err);
}
