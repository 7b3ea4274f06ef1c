// SPDX-License-Identifier: MIT
#include "cli/stack_options.h"

#include <string.h>

#include "base/units.h"
#include "cli/capture_options.h"

#define MAX_HZ 1000000

static int set_rate(void *field, const char *value, struct error *err)
{
	uint64_t *hz = field;

	if (!value)
		*hz = SAMPLE_HZ_DEFAULT;
	else if (!strcmp(value, "max"))
		*hz = SAMPLE_HZ_MAX;
	else if (parse_count(value, 1, MAX_HZ, hz, err))
		return fail(err, -EINVAL,
			    "'%s' is not a rate; give samples a second, such as 99, or max", value);
	return 0;
}

static int set_method(void *field, const char *value, struct error *err)
{
	struct capture_settings *settings = field;

	settings->unwind_given = true;
	for (int method = 0; method < UNWIND_METHODS; method++) {
		settings->record.unwind = method;
		if (!strcmp(value, unwind_method_name(method)))
			return 0;
	}
	return fail(err, -EINVAL, "'%s' is not a way to unwind; give auto, fp or dwarf", value);
}

const struct option_spec stack_options[] = {
	{ "sample", 0, "[=HZ|max]",
	  "sample stacks HZ times a second of CPU time (default 99); max is the fastest allowed",
	  set_rate, IN_RECORD(sample_hz) },
	{ "unwind", 0, "auto|fp|dwarf",
	  "fp uses frame pointers alone, and dwarf unwind tables alone (default auto)", set_method,
	  0 },
	{ 0 },
};
