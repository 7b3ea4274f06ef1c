// SPDX-License-Identifier: MIT
#include "cli/probe_options.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define DEFAULT_STATE_KEYS 65536
#define MAX_STATE_KEYS 1000000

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

static int add_state(void *field, const char *value, struct error *err)
{
	bool is_tracepoint = text_starts_with(value, TRACEPOINT_PREFIX);
	struct probe_settings *settings = field;

	settings->tracepoint_count += is_tracepoint;
	return add_request(settings,
			   (struct probe_request){ .kind = is_tracepoint ? REQUEST_TRACEPOINT_STATE
									 : REQUEST_STATE,
						   .pattern = value },
			   err);
}

static int set_most_keys(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_STATE_KEYS, field, err);
}

static struct probe_request *current_request(struct probe_settings *settings, struct error *err)
{
	if (settings->requests.count)
		return &settings->requests.items[settings->current];
	error_set(
		err,
		"it applies to the probe before it, so put it after -f, --step, --cycle, --begin, --end or --state");
	return NULL;
}

static int add_argument(void *settings, const char *value, struct error *err)
{
	struct probe_request *request = current_request(settings, err);

	if (!request)
		return -EINVAL;
	if (request_is_state(request))
		return fail(err, -EINVAL, "a state has no columns; put it after an -f");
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

	if (!request || !(request->span || request_is_state(request)))
		return fail(
			err, -EINVAL,
			"it belongs to a span or a state, so put it after --begin, --end or --state");
	if (request->key)
		return fail(err, -EINVAL,
			    "this probe has one already; write a key of two parts as EXPR,EXPR");
	request->key = value;
	return 0;
}

static int set_value(void *settings, const char *value, struct error *err)
{
	struct probe_request *request = current_request(settings, err);

	if (!request || !request_is_state(request) || request->value)
		return fail(err, -EINVAL, "it needs a --state SOURCE of its own before it");
	request->value = value;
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
	{ "state", 0, "SOURCE", "time states; SOURCE is a function or tracepoint:CATEGORY:NAME",
	  add_state, 0 },
	{ "max-keys", 0, "N", "objects whose states are followed at once (default 65536)",
	  set_most_keys, offsetof(struct probe_settings, most_state_keys) },
	{ 0 },
};

const struct option_spec per_probe_options[] = {
	{ "arg", 'a', "NAME=EXPR", "a column, such as size=arg0 or 'sql=str(arg1)'; up to 12",
	  add_argument, 0 },
	{ "where", 0, "EXPR", "keep rows only for calls where this holds; count the rest",
	  set_where, 0 },
	{ "key", 0, "EXPR[,EXPR]", "what pairs a span's ends (default: the thread), or has a state",
	  set_key, 0 },
	{ "value", 0, "EXPR", "the state that each hit moves the --key into", set_value, 0 },
	{ 0 },
};

static void move_tracepoints_last(struct probe_settings *settings)
{
	struct probe_request *requests = settings->requests.items;
	size_t placed = 0;

	for (size_t i = 0; i < settings->requests.count; i++) {
		struct probe_request request = requests[i];

		if (request.kind == REQUEST_TRACEPOINT_STATE)
			continue;
		memmove(&requests[placed + 1], &requests[placed], (i - placed) * sizeof(request));
		requests[placed++] = request;
	}
}

int probe_settings_complete(struct probe_settings *settings, struct error *err)
{
	vec_for_each(request, &settings->requests) {
		bool is_begin = request->kind == REQUEST_SPAN_BEGIN;

		if (request_is_state(request) && !request->value)
			return fail(err, -EINVAL,
				    "--state %s needs --value EXPR, the state that a hit begins",
				    request->pattern);
		if (request->kind != REQUEST_TRACEPOINT_STATE && request->pattern &&
		    text_starts_with(request->pattern, TRACEPOINT_PREFIX))
			return fail(err, -EINVAL,
				    "a tracepoint has no calls to time; give it to --state");
		if (!request->pattern)
			return fail(err, -EINVAL, "the span '%s' needs %s PATTERN", request->span,
				    is_begin ? "--begin" : "--end");
		if (request->span && !request->key)
			request->key = request[is_begin ? 1 : -1].key;
	}
	move_tracepoints_last(settings);
	settings->most_state_keys = settings->most_state_keys ?: DEFAULT_STATE_KEYS;
	return 0;
}
