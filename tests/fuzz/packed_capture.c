// SPDX-License-Identifier: MIT
#include "tests/fuzz/packed_capture.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "capture/checksum.h"
#include "capture/format.h"
#include "tests/fuzz/fuzz.h"

#define BEFORE_NAME "=> "
#define AFTER_NAME " <==\n"
#define BETWEEN_FILES "\n="

/* Takes the header at `at`, if there is one. */
static bool read_header(const uint8_t *at, const uint8_t *end, struct packed_file *file)
{
	const uint8_t *name = at + strlen(BEFORE_NAME);
	size_t length = 0;

	while (name + length < end && length < sizeof(file->name) - 1 &&
	       (isalnum(name[length]) || (length && name[length] == '.')))
		length++;
	if (!length || (size_t)(end - name) < length + strlen(AFTER_NAME) ||
	    memcmp(name + length, AFTER_NAME, strlen(AFTER_NAME)) != 0)
		return false;
	*file = (struct packed_file){ .bytes = name + length + strlen(AFTER_NAME) };
	file->size = end - file->bytes;
	memcpy(file->name, name, length);
	return true;
}

packed_file_list packed_capture_files(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size, *at = data;
	packed_file_list files = { 0 };

	for (; (at = memmem(at, end - at, BEFORE_NAME, strlen(BEFORE_NAME))); at++) {
		struct packed_file file, *last = files.count ? &files.items[files.count - 1] : NULL;

		if (!read_header(at, end, &file) ||
		    (last && at < last->bytes + strlen(BETWEEN_FILES)))
			continue;
		if (last)
			last->size = at - strlen(BETWEEN_FILES) - last->bytes;
		require(!vec_push(&files, file));
	}
	return files;
}

json_t *packed_manifest(const struct packed_file *file)
{
	if (strcmp(file->name, MANIFEST_NAME) != 0)
		return NULL;
	return json_loadb((const char *)file->bytes, file->size, 0, NULL);
}

static void describe_file(json_t *entry, const struct packed_file *file)
{
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, file->size, file->bytes);
	json_object_set_new(entry, "sha256", json_string(checksum_finish(&hash).text));
	json_object_set_new(entry, "bytes", json_integer((json_int_t)file->size));
}

static void describe_files(json_t *value, const packed_file_list *files)
{
	const char *key, *path = json_string_value(json_object_get(value, "path"));
	json_t *member;

	vec_for_each(file, files)
		if (path && !strcmp(path, file->name))
			describe_file(value, file);
	json_object_foreach(value, key, member)
		describe_files(member, files);
}

void packed_capture_unpack(const uint8_t *data, size_t size)
{
	auto_vec packed_file_list files = packed_capture_files(data, size);

	scratch_clear();
	vec_for_each(file, &files) {
		json_auto_t *manifest = packed_manifest(file);
		auto_free char *text = NULL;

		describe_files(manifest, &files);
		text = json_dumps(manifest, JSON_COMPACT);
		if (text)
			scratch_write(file->name, text, strlen(text));
		else
			scratch_write(file->name, file->bytes, file->size);
	}
}
