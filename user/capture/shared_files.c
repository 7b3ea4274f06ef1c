// SPDX-License-Identifier: MIT
#include "capture/shared_files.h"

#include <string.h>

#include "base/text.h"
#include "capture/listed_files.h"
#include "capture/row_stream.h"

#define CUT_MARK "..."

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

	if (status)
		return status;
	listed_file_order_words(capture, file->content, file->bytes);
	vec_for_each(function, &capture->functions)
		if (!slowest_rows_fit(capture, function))
			return fail_damaged_file(capture, file->path, err,
						 "has a row that does not match the manifest");
	return 0;
}

int shared_files_load(struct capture *capture, struct error *err)
{
	int status = capture->strings_file.path ? load_strings(capture, err) : 0;

	capture->strings_checked = true;
	if (!status && capture->slowest_file.path)
		status = load_slowest(capture, err);
	return status;
}
