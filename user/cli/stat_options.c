// SPDX-License-Identifier: MIT
#include "cli/stat_options.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "stat/cpus.h"
#include "stat/job.h"

#define DEFAULT_REPEAT 5
#define DEFAULT_EVENTS "task-clock,instructions"
#define DEFAULT_EVENTS_PER_RUN 2
#define MAX_RUNS 1000000
#define MAX_JOBS 256
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

#define IN_REQUEST(field) offsetof(struct stat_settings, request.field)

/* A copy that lasts as long as the settings, or NULL. */
static char *keep_copy(struct stat_settings *settings, const char *text)
{
	auto_free char *copy = strdup(text);

	return !copy || vec_push(&settings->copies, copy) ? NULL : take_pointer(copy);
}

static int add_command(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	const struct command_template template = { .text = value,
						   .name = take_pointer(settings->waiting_name) };

	return vec_push(&settings->request.templates, template) ? fail_no_memory(err) : 0;
}

static int add_name(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	size_t count = settings->request.templates.count;
	const char **name;

	settings->names_lead |= !count;
	name = settings->names_lead ? &settings->waiting_name
				    : &settings->request.templates.items[count - 1].name;
	if (*name)
		return fail(err, -EINVAL,
			    "'%s' and '%s' name the same command; put each name beside its -c",
			    *name, value);
	return option_string(name, value, err);
}

static int add_param(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	struct stat_request *request = &settings->request;
	size_t length = strspn(value, NAME_CHARACTERS);
	char *name = keep_copy(settings, value), *rest;
	struct param *param;

	if (!length || value[length] != '=' || !value[length + 1])
		return fail(err, -EINVAL, "'%s' is not NAME=A,B; write it as size=10,100", value);
	if (request->params.count == MAX_PARAMS)
		return fail(err, -EINVAL, "there can be no more than %d", MAX_PARAMS);
	if (!name || vec_reserve(&request->params, request->params.count + 1))
		return fail_no_memory(err);
	name[length] = '\0';
	vec_for_each(other, &request->params)
		if (!strcmp(other->name, name))
			return fail(err, -EINVAL, "%s is given twice; list its values once", name);
	param = &request->params.items[request->params.count++];
	*param = (struct param){ .name = name };
	for (rest = name + length + 1; rest;)
		if (vec_push(&param->values, strsep(&rest, ",")))
			return fail_no_memory(err);
	return 0;
}

static int add_setting(void *field, const char *value, struct error *err)
{
	if (*value == '=' || !strchr(value, '='))
		return fail(err, -EINVAL, "'%s' is not NAME=VALUE; write it as PYTHONHASHSEED=0",
			    value);
	return option_string_list(field, value, err);
}

static int add_tools(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	char *rest = keep_copy(settings, value);

	if (!rest)
		return fail_no_memory(err);
	while (rest) {
		const char *name = strsep(&rest, ",");
		int tool = 0;

		while (tool < TOOL_COUNT && strcmp(name, tool_names[tool]) != 0)
			tool++;
		if (tool == TOOL_COUNT)
			return fail(err, -EINVAL,
				    "unknown tool '%s'; give time, counters, callgrind or size",
				    name);
		settings->request.tools[tool] = true;
	}
	return 0;
}

static int add_event(struct stat_request *request, const char *name, struct error *err)
{
	struct event event;
	int status = event_parse(name, &event, err);

	if (status)
		return status;
	vec_for_each(other, &request->events)
		if (!strcmp(other->name, name))
			return 0;
	if (request->events.count == MAX_EVENTS)
		return fail(err, -EINVAL, "there can be no more than %d", MAX_EVENTS);
	return vec_push(&request->events, event) ? fail_no_memory(err) : 0;
}

static int add_events(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	char *rest = keep_copy(settings, value);
	int status = rest ? 0 : fail_no_memory(err);

	while (rest && !status)
		status = add_event(&settings->request, strsep(&rest, ","), err);
	return status;
}

static int set_cpus(void *field, const char *value, struct error *err)
{
	struct stat_settings *settings = field;
	struct stat_request *request = &settings->request;

	settings->cpu_given = true;
	request->cpu_list = strcmp(value, "none") ? value : NULL;
	return request->cpu_list ? cpus_parse(value, &request->cpus, err) : 0;
}

static int set_repeat(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_RUNS, field, err);
}

static int set_warmup(void *field, const char *value, struct error *err)
{
	return parse_count(value, 0, MAX_RUNS, field, err);
}

static int set_events_per_run(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_EVENTS_PER_RUN, field, err);
}

static int set_jobs(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_JOBS, field, err);
}

static const struct option_spec command_options[] = {
	{ "command", 'c', "COMMAND", "a command to measure; the others are compared with the first",
	  add_command, 0 },
	{ "name", 'n', "NAME", "a name for the -c beside it", add_name, 0 },
	{ "shell", 0, NULL, "run -c and --prepare with /bin/sh", option_bool,
	  IN_REQUEST(use_shell) },
	{ "param", 0, "NAME=A,B", "measure with each value in place of {NAME}", add_param, 0 },
	{ "prepare", 0, "COMMAND", "run this, untimed, before each run", option_string_list,
	  IN_REQUEST(prepares) },
	{ "env", 0, "NAME=VALUE", "set a variable for the commands", add_setting,
	  IN_REQUEST(settings) },
	{ "cpu", 0, "LIST|none", "pin the runs, as in 0-3,8 (default: the first isolated CPU)",
	  set_cpus, 0 },
	{ 0 },
};

static const struct option_spec tool_options[] = {
	{ "tool", 0, "time|counters|callgrind|size",
	  "what to measure (default time); takes a list, and is repeatable", add_tools, 0 },
	{ "repeat", 'r', "N", "runs for time, and for each counter (default 5)", set_repeat,
	  IN_REQUEST(repeat) },
	{ "warmup", 0, "N", "unmeasured runs before those (default 0)", set_warmup,
	  IN_REQUEST(warmup) },
	{ "event", 'e', "EVENT", "count this, by perf's name (default task-clock,instructions)",
	  add_events, 0 },
	{ "events-per-run", 0, "N", "events counted together (default 2)", set_events_per_run,
	  IN_REQUEST(events_per_run) },
	{ "jobs", 'j', "N", "commands under callgrind at once (default: one a CPU)", set_jobs,
	  IN_REQUEST(jobs) },
	{ "callgrind-out-dir", 0, "DIR", "keep callgrind's files here", option_string,
	  IN_REQUEST(callgrind_dir) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "json", 0, NULL, "print JSON", option_bool, offsetof(struct stat_settings, json) },
	{ "output", 'o', "FILE", "also save the JSON, for 'uprof diff'", option_string,
	  offsetof(struct stat_settings, output) },
	{ "show-output", 0, NULL, "pass the commands' output to stderr", option_bool,
	  IN_REQUEST(show_output) },
	{ 0 },
};

const struct option_group stat_option_groups[] = {
	{ "Commands", command_options },
	{ "Tools", tool_options },
	{ "Output", output_options },
	{ "General", general_options },
	{ 0 },
};

static bool is_whole_command(const char *word)
{
	auto_free char *program = find_program(word, NULL);

	return !program && strchr(word, ' ') && !strchr(word, '{');
}

static int take_operands(struct stat_settings *settings, const struct operands *operands,
			 struct error *err)
{
	struct stat_request *request = &settings->request;
	const struct command_template template = { .words = operands->words,
						   .name = settings->waiting_name };

	if (operands->count && request->templates.count)
		return fail(err, -EINVAL,
			    "'%s' is left over; give each command its own -c, in quotes",
			    operands->words[0]);
	if (operands->count && request->use_shell && !request->prepares.count)
		return fail(err, -EINVAL, "--shell needs the command as one text; give it with -c");
	if (operands->count == 1 && is_whole_command(operands->words[0]))
		return fail(err, -EINVAL,
			    "there is no program '%s'; a command in quotes goes after -c",
			    operands->words[0]);
	if (operands->count)
		return vec_push(&request->templates, template) ? fail_no_memory(err) : 0;
	if (!request->templates.count)
		return fail(err, -EINVAL, "give a command after --, or with -c");
	if (settings->waiting_name)
		return fail(err, -EINVAL, "--name %s has no -c after it", settings->waiting_name);
	return 0;
}

/* A tool's own option asks for that tool. */
static int choose_tools(struct stat_settings *settings, struct error *err)
{
	struct stat_request *request = &settings->request;
	bool *tools = request->tools;

	if (!memchr(tools, true, sizeof(request->tools)))
		tools[TOOL_TIME] = true;
	tools[TOOL_COUNTERS] |= request->events.count || request->events_per_run;
	tools[TOOL_CALLGRIND] |= request->callgrind_dir != NULL;
	if (request->jobs > 1 && !tools[TOOL_CALLGRIND])
		return fail(err, -EINVAL,
			    "--jobs is for --tool callgrind; timed runs are made one at a time");
	request->repeat = request->repeat ?: DEFAULT_REPEAT;
	request->events_per_run = request->events_per_run ?: DEFAULT_EVENTS_PER_RUN;
	if (tools[TOOL_COUNTERS] && !request->events.count)
		return add_events(settings, DEFAULT_EVENTS, err);
	return 0;
}

int stat_settings_complete(struct stat_settings *settings, const struct operands *operands,
			   struct error *err)
{
	int status = take_operands(settings, operands, err) ?: choose_tools(settings, err);
	int isolated = settings->cpu_given ? -1 : cpus_first_isolated();

	if (status || isolated < 0)
		return status;
	snprintf(settings->isolated_cpu, sizeof(settings->isolated_cpu), "%d", isolated);
	settings->request.cpu_is_isolated = true;
	return set_cpus(settings, settings->isolated_cpu, err);
}

void stat_settings_free(struct stat_settings *settings)
{
	struct stat_request *request = &settings->request;

	vec_for_each(param, &request->params)
		vec_free(&param->values);
	vec_for_each(copy, &settings->copies)
		free(*copy);
	vec_free(&settings->copies);
	vec_free(&request->params);
	vec_free(&request->templates);
	vec_free(&request->prepares);
	vec_free(&request->settings);
	vec_free(&request->events);
}
