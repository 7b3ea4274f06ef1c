// SPDX-License-Identifier: MIT
#include "output/json_document.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "capture/format.h"

/* ASCII, so that a name's control codes are harmless on a terminal. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
#define DELETE "\x7f"

/* Figures stay numbers however large: a script computes with them, and rounding does no harm. */
json_t *json_plain_figure(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == floor(value) && fabs(value) <= LARGEST_JSON_INTEGER)
		return json_integer((json_int_t)value);
	return json_real(value);
}

json_t *json_figure_if(bool known, double value)
{
	return json_plain_figure(known ? value : NAN);
}

json_t *json_exact_signed(int64_t number)
{
	if (number >= 0)
		return json_exact(number);
	return number >= -(int64_t)LARGEST_JSON_INTEGER ? json_integer(number)
							: json_sprintf("%" PRId64, number);
}

/* `also_escaped` are characters that Jansson leaves alone and that can only be inside a string. */
static int print_escaped(FILE *to, json_t *value, size_t layout, const char *also_escaped)
{
	auto_free char *text = json_dumps(value, DUMP_FLAGS | layout);

	json_decref(value);
	if (!text)
		return -ENOMEM;
	for (const char *at = text; *at; at++) {
		if (strchr(also_escaped, *at))
			fprintf(to, "\\u%04x", *at);
		else
			fputc_unlocked(*at, to);
	}
	return 0;
}

int json_print_value(FILE *to, const char *before, json_t *value)
{
	fputs(before, to);
	return print_escaped(to, value, 0, DELETE);
}

int json_print_item(FILE *to, size_t index, json_t *value)
{
	return json_print_value(to, index ? ",\n    " : "\n    ", value);
}

int json_print_indented(FILE *to, json_t *value)
{
	return print_escaped(to, value, JSON_INDENT(2), DELETE);
}

int json_print_in_script(FILE *to, json_t *value)
{
	return print_escaped(to, value, JSON_COMPACT, DELETE "<");
}
