// SPDX-License-Identifier: MIT
#include "export/json_inert.h"

#include <math.h>

#include "base/cleanup.h"
#include "capture/format.h"

#define DELETE '\x7f'
#define DIGITS 10

json_t *json_figure(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == floor(value) && fabs(value) <= LARGEST_JSON_INTEGER)
		return json_integer((json_int_t)value);
	return json_real(value);
}

int json_print_inert(FILE *to, json_t *value, size_t layout_flags)
{
	auto_free char *text =
		json_dumps(value, layout_flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));

	json_decref(value);
	if (!text)
		return -ENOMEM;
	/* Both characters can only be inside a string. */
	for (const char *at = text; *at; at++) {
		if (*at == DELETE || *at == '<')
			fprintf(to, "\\u%04x", *at);
		else
			fputc_unlocked(*at, to);
	}
	return 0;
}
