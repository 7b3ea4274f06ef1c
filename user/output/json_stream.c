// SPDX-License-Identifier: MIT
#include "output/json_stream.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/format.h"

void json_put_text(FILE *to, const char *text)
{
	if (!text) {
		fputs_unlocked("null", to);
		return;
	}
	fputc_unlocked('"', to);
	for (const char *at = text; *at; at++) {
		uint32_t point;
		size_t control = *at < ' ' || *at > '~' ? text_control_at(at, &point) : 0;

		if (control) {
			fprintf(to, "\\u%04x", point);
			at += control - 1;
		} else if (*at == '"' || *at == '\\') {
			fprintf(to, "\\%c", *at);
		} else {
			fputc_unlocked(*at, to);
		}
	}
	fputc_unlocked('"', to);
}

void json_put_number(FILE *to, const char *before, int64_t value)
{
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char digits[sizeof("-9223372036854775808")];
	char *at = digits + sizeof(digits);

	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	if (value < 0)
		*--at = '-';
	fputs_unlocked(before, to);
	fwrite_unlocked(at, 1, digits + sizeof(digits) - at, to);
}

void json_put_number_if(FILE *to, const char *before, bool known, int64_t value)
{
	if (known)
		json_put_number(to, before, value);
	else
		fprintf(to, "%snull", before);
}

void json_put_bool(FILE *to, const char *before, bool value)
{
	fputs_unlocked(before, to);
	fputs_unlocked(value ? "true" : "false", to);
}

void json_put_exact(FILE *to, const char *before, int64_t value)
{
	if (value > (int64_t)LARGEST_JSON_INTEGER || value < -(int64_t)LARGEST_JSON_INTEGER)
		fprintf(to, "%s\"%" PRId64 "\"", before, value);
	else
		json_put_number(to, before, value);
}

void json_put_sample(FILE *to, const struct capture *capture,
		     const struct captured_function *function, const struct stored_row *row,
		     size_t column)
{
	struct sample sample =
		row->columns ? row_sample(capture, function, row, column) : (struct sample){ 0 };

	if (!sample.known || sample.string)
		json_put_text(to, sample.known ? sample.string->text : NULL);
	else if (sample.number < 0 && function->samples.items[column].type == SAMPLE_KIND_UNSIGNED)
		fprintf(to, "\"%" PRIu64 "\"", (uint64_t)sample.number);
	else
		json_put_exact(to, "", sample.number);
}
