// SPDX-License-Identifier: MIT
#include "cli/probe_options.h"

#include <string.h>

static int add_request(struct probe_settings *settings, struct probe_request request,
		       struct error *err)
{
	settings->current = settings->requests.count;
	return vec_push(&settings->requests, request) ? fail_no_memory(err) : 0;
}

static int add_function(void *settings, const char *value, struct error *err)
{
	return add_request(settings, (struct probe_request){ .pattern = value }, err);
}

static int add_step(void *settings, const char *value, struct error *err)
{
	return add_request(settings,
			   (struct probe_request){ .kind = REQUEST_STEP, .pattern = value }, err);
}

static int add_cycle(void *settings, const char *value, struct error *err)
{
	return add_request(settings,
			   (struct probe_request){ .kind = REQUEST_CYCLE, .pattern = value }, err);
}

static int add_span(void *field, const char *value, struct error *err)
{
	struct probe_settings *settings = field;
	struct probe_request begin = { .kind = REQUEST_SPAN_BEGIN, .span = value };
	struct probe_request end = { .kind = REQUEST_SPAN_END, .span = value };

	if (!*value)
		return fail(err, -EINVAL, "the name is empty");
	vec_for_each(request, &settings->requests)
		if (request->span && !strcmp(request->span, value))
			return fail(err, -EINVAL,
				    "there is a span '%s' already; give each its own name", value);
	if (add_request(settings, begin, err) || add_request(settings, end, err))
		return -ENOMEM;
	settings->span = settings->current = settings->requests.count - 2;
	settings->has_span = true;
	return 0;
}

static int set_span_pattern(struct probe_settings *settings, bool is_end, const char *value,
			    struct error *err)
{
	if (!settings->has_span || settings->requests.items[settings->span + is_end].pattern)
		return fail(err, -EINVAL, "it needs a --span NAME of its own before it");
	settings->current = settings->span + is_end;
	settings->requests.items[settings->current].pattern = value;
	return 0;
}

static int set_begin(void *settings, const char *value, struct error *err)
{
	return set_span_pattern(settings, false, value, err);
}

static int set_end(void *settings, const char *value, struct error *err)
{
	return set_span_pattern(settings, true, value, err);
}

static struct probe_request *current_request(struct probe_settings *settings, struct error *err)
{
	if (settings->requests.count)
		return &settings->requests.items[settings->current];
	error_set(
		err,
		"it applies to the probe before it, so put it after -f, --step, --cycle, --begin or --end");
	return NULL;
}

static int add_argument(void *settings, const char *value, struct error *err)
{
	struct probe_request *request = current_request(settings, err);

	if (!request)
		return -EINVAL;
	if (request->argument_count == MAX_COLUMNS)
		return fail(err, -EINVAL, "a function takes at most %d columns; leave some out",
			    MAX_COLUMNS);
	request->arguments[request->argument_count++] = value;
	return 0;
}

static int set_where(void *settings, const char *value, struct error *err)
{
	struct probe_request *request = current_request(settings, err);

	if (!request)
		return -EINVAL;
	if (request->where)
		return fail(err, -EINVAL, "this probe has one already; join the two with &&");
	request->where = value;
	return 0;
}

static int set_key(void *settings, const char *value, struct error *err)
{
	struct probe_request *request = current_request(settings, err);

	if (!request || !request->span)
		return fail(err, -EINVAL, "it belongs to a span, so put it after --begin or --end");
	if (request->key)
		return fail(err, -EINVAL,
			    "this end has one already; write a key of two parts as EXPR,EXPR");
	request->key = value;
	return 0;
}

const struct option_spec probe_options[] = {
	{ "function", 'f', "[FILE:]PATTERN",
	  "time a function: a name, a glob or 0xADDRESS; repeatable", add_function, 0 },
	{ "step", 0, "PATTERN", "as -f; each call is an iteration", add_step, 0 },
	{ "cycle", 0, "PATTERN", "as -f; each call begins an iteration that lasts until the next",
	  add_cycle, 0 },
	{ "span", 0, "NAME", "time from the --begin to the --end that follow, paired by --key",
	  add_span, 0 },
	{ "begin", 0, "PATTERN", "the function that begins the span", set_begin, 0 },
	{ "end", 0, "PATTERN", "the function that ends it, on any thread", set_end, 0 },
	{ 0 },
};

const struct option_spec sample_options[] = {
	{ "arg", 'a', "NAME=EXPR", "a column, such as size=arg0 or 'sql=str(arg1)'; up to 12",
	  add_argument, 0 },
	{ "where", 0, "EXPR", "keep rows only for calls where this holds; count the rest",
	  set_where, 0 },
	{ "key", 0, "EXPR[,EXPR]", "what pairs a span's ends (default: the thread)", set_key, 0 },
	{ 0 },
};

int probe_settings_complete(struct probe_settings *settings, struct error *err)
{
	vec_for_each(request, &settings->requests) {
		bool is_begin = request->kind == REQUEST_SPAN_BEGIN;

		if (!request->pattern)
			return fail(err, -EINVAL, "the span '%s' needs %s PATTERN", request->span,
				    is_begin ? "--begin" : "--end");
		if (request->span && !request->key)
			request->key = request[is_begin ? 1 : -1].key;
	}
	return 0;
}
