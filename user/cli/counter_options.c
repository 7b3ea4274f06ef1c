// SPDX-License-Identifier: MIT
#include "cli/counter_options.h"

#include <string.h>

#include "base/text.h"
#include "cli/capture_options.h"

static int add_counter(struct record_options *options, const char *name, struct error *err)
{
	struct event event;
	int status = event_parse(name, &event, err);

	if (status)
		return status;
	for (size_t i = 0; i < options->counter_count; i++)
		if (!strcmp(options->counters[i].name, name))
			return 0;
	if (options->counter_count == MAX_COUNTERS)
		return fail(err, -EINVAL, "there can be no more than %d", MAX_COUNTERS);
	options->counters[options->counter_count++] = event;
	return 0;
}

static int add_counters(void *field, const char *value, struct error *err)
{
	struct capture_settings *settings = field;
	char *rest = strdup(value);
	int status = 0;

	if (!rest || vec_push(&settings->counter_lists, rest)) {
		free(rest);
		return fail_no_memory(err);
	}
	while (rest && !status)
		status = add_counter(&settings->record, strsep(&rest, ","), err);
	return status;
}

const struct option_spec counter_options[] = {
	{ "counter", 0, "EVENT", "a column of its change over each call, such as page-faults",
	  add_counters, 0 },
	{ 0 },
};

static int check_request(const struct record_options *options, const struct probe_request *request,
			 struct error *err)
{
	if (request->argument_count + options->counter_count > MAX_COLUMNS)
		return fail(err, -EINVAL,
			    "%s would have over %d columns of -a and --counter; leave some out",
			    request->pattern, MAX_COLUMNS);
	for (size_t i = 0; i < request->argument_count; i++)
		for (size_t k = 0; k < options->counter_count; k++) {
			const char *name = options->counters[k].name;

			if (text_starts_with(request->arguments[i], name) &&
			    request->arguments[i][strlen(name)] == '=')
				return fail(err, -EINVAL,
					    "the column %s is both -a and --counter; rename the -a",
					    name);
		}
	return 0;
}

int counter_options_check(const struct record_options *options, struct error *err)
{
	bool has_function = false;

	if (!options->counter_count)
		return 0;
	for (size_t i = 0; i < options->request_count; i++) {
		const struct probe_request *request = &options->requests[i];
		int status;

		if (request->kind > REQUEST_CYCLE)
			continue;
		has_function = true;
		status = check_request(options, request, err);
		if (status)
			return status;
	}
	if (!has_function)
		return fail(
			err, -EINVAL,
			"--counter is for calls, not for spans, states or stack samples; name a function with -f, or use 'uprof stat'");
	return 0;
}
