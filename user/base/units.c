// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"

#define DIGITS "0123456789"
/* Leaves room to add a parsed value to a clock reading. */
#define LARGEST_VALUE 0x1p62

struct unit {
	const char *suffix;
	double scale;
};

static const struct unit time_units[] = {
	{ "ns", 1 },  { "us", 1e3 }, { "µs", 1e3 },   { "ms", 1e6 },
	{ "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 },
};

static const struct unit size_units[] = {
	{ "", 1 }, { "K", 0x1p10 }, { "M", 0x1p20 }, { "G", 0x1p30 }, { "T", 0x1p40 },
};

static bool parse_scaled(const char *text, const struct unit *units, size_t unit_count,
			 double *value)
{
	char *suffix;
	double number = strtod(text, &suffix);

	/* strtod alone would also take signs, exponents, hexadecimal and "inf". */
	if (suffix == text || suffix != text + strspn(text, DIGITS "."))
		return false;
	for (size_t i = 0; i < unit_count; i++) {
		if (strcasecmp(suffix, units[i].suffix) == 0) {
			*value = round(number * units[i].scale);
			return *value < LARGEST_VALUE;
		}
	}
	return false;
}

int parse_duration(const char *text, int64_t *ns, struct error *err)
{
	double value;

	if (!parse_scaled(text, time_units, ARRAY_SIZE(time_units), &value))
		return fail(
			err, -EINVAL,
			"'%s' is not a time; write a number and a unit, such as 250us, 1.5ms, 10s or 2m",
			text);
	*ns = (int64_t)value;
	return 0;
}

int parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	double value;

	if (!parse_scaled(text, size_units, ARRAY_SIZE(size_units), &value))
		return fail(err, -EINVAL, "'%s' is not a size; write one such as 64K, 256M or 1G",
			    text);
	*bytes = (uint64_t)value;
	return 0;
}

int parse_percent(const char *text, double *percent, struct error *err)
{
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end != text + strspn(text, "0123456789.") ||
	    (*end && strcmp(end, "%") != 0))
		return fail(err, -EINVAL, "'%s' is not a percentage; write it as 5 or 2.5%%", text);
	return 0;
}

int parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count, struct error *err)
{
	uint64_t value;

	errno = 0;
	value = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, DIGITS)] || errno || value < least || value > most)
		return fail(err, -EINVAL,
			    "'%s' is not valid; give one whole number from %" PRIu64 " to %" PRIu64,
			    text, least, most);
	*count = value;
	return 0;
}

static struct quantity three_digits(double value, const char *suffix)
{
	int decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0;
	struct quantity formatted;

	snprintf(formatted.text, sizeof(formatted.text), "%.*f%s", decimals, value, suffix);
	return formatted;
}

struct quantity format_duration(double ns)
{
	struct quantity formatted;

	if (fabs(ns) >= 999.5e6)
		return three_digits(ns / 1e9, "s");
	if (fabs(ns) >= 999.5e3)
		return three_digits(ns / 1e6, "ms");
	if (fabs(ns) >= 999.5)
		return three_digits(ns / 1e3, "us");
	snprintf(formatted.text, sizeof(formatted.text), "%.0fns", ns);
	return formatted;
}

struct quantity format_size(uint64_t bytes)
{
	const struct unit *unit = &size_units[ARRAY_SIZE(size_units) - 1];
	struct quantity formatted;

	while (unit > size_units && (double)bytes < unit->scale)
		unit--;
	if (bytes % (uint64_t)unit->scale)
		return three_digits((double)bytes / unit->scale, unit->suffix);
	snprintf(formatted.text, sizeof(formatted.text), "%" PRIu64 "%s",
		 bytes / (uint64_t)unit->scale, unit->suffix);
	return formatted;
}

struct quantity format_count(uint64_t count)
{
	struct quantity formatted;
	char *to = formatted.text;
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return formatted;
}
