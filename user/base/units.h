/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* `250us`, `1.5ms`, `10s`, `2m`, `1h`. The unit is required. */
int parse_duration(const char *text, int64_t *ns, struct error *err);

/* `4096`, `64K`, `256M`, `1.5G`, in powers of 1024. */
int parse_size(const char *text, uint64_t *bytes, struct error *err);

/* `2`, `2.5%`. */
int parse_percent(const char *text, double *percent, struct error *err);

/* A whole decimal number in [least, most]. */
int parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
		struct error *err);

/* Returned by value, so that `format_size(n).text` can be a printf argument. */
struct quantity {
	char text[32];
};

/* Three significant digits: `812ns`, `1.50ms`, `12.0s`. */
struct quantity format_duration(double ns);
struct quantity format_size(uint64_t bytes);

/* Exact, with separators: `1,234,567`. */
struct quantity format_count(uint64_t count);
