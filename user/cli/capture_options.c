// SPDX-License-Identifier: MIT
#include "cli/capture_options.h"

#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "plan/tracepoint.h"
#include "record/target/signals.h"

#define DEFAULT_ROWS 16000
#define DEFAULT_MEMORY_BYTES (256U << 20)
#define DEFAULT_SLOWEST 100
#define MIN_BUDGET_PERCENT 0.01
#define MAX_SLOWEST 100000
#define MAX_ROWS (1ULL << 32)
#define MIN_BUFFER_BYTES (4U << 10)
#define MAX_BUFFER_BYTES (1U << 30)

static int set_returns(void *field, const char *value, struct error *err)
{
	struct capture_settings *settings = field;

	settings->returns_given = true;
	return parse_return_policy(value, &settings->record.returns, err);
}

static int set_budget(void *field, const char *value, struct error *err)
{
	struct capture_settings *settings = field;
	double *percent = &settings->record.budget_percent;

	settings->budget_given = true;
	*percent = 0;
	if (!strcmp(value, "none"))
		return 0;
	if (parse_percent(value, percent, err))
		return -EINVAL;
	if (*percent < MIN_BUDGET_PERCENT || *percent > 100)
		return fail(err, -EINVAL,
			    "'%s' is out of range; give a percentage from %g to 100, or none",
			    value, MIN_BUDGET_PERCENT);
	return 0;
}

static int set_rows(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_ROWS, field, err);
}

static int set_slowest(void *field, const char *value, struct error *err)
{
	return parse_count(value, 0, MAX_SLOWEST, field, err);
}

static int set_memory(void *field, const char *value, struct error *err)
{
	int status = parse_size(value, field, err);

	if (!status && *(uint64_t *)field < sizeof(struct row))
		return fail(err, -EINVAL, "'%s' has no room for one row; give a size such as 256M",
			    value);
	return status;
}

static int set_buffer(void *field, const char *value, struct error *err)
{
	const uint64_t *bytes = field;
	int status = parse_size(value, field, err);

	if (!status && (*bytes < MIN_BUFFER_BYTES || *bytes > MAX_BUFFER_BYTES))
		return fail(err, -EINVAL, "'%s' is out of range; give a size from 4K to 1G", value);
	return status;
}

const struct option_spec capture_options[] = {
	{ "duration", 'd', "TIME", "stop after this long, such as 500ms, 10s or 2m",
	  option_duration_ns, IN_RECORD(duration_ns) },
	{ "output", 'o', "DIR", "the capture (default uprof-PROGRAM-TIMESTAMP)", option_string,
	  IN_RECORD(output) },
	{ "comment", 0, "TEXT", "a note to store in the capture", option_string,
	  IN_RECORD(comment) },
	{ "returns", 0, RETURN_POLICIES,
	  "how returns are caught (default auto; proven for --binary, for watch, and for functions that uprof chooses)",
	  set_returns, 0 },
	{ "budget", 0, "PERCENT|none", "cap on probe time in any second; hot functions are paused",
	  set_budget, 0 },
	{ "slower-than", 0, "TIME", "keep rows only for slower calls; count the rest",
	  option_duration_ns, IN_RECORD(slower_than_ns) },
	{ "rows", 0, "N", "newest rows kept for each function (default 16000)", set_rows,
	  IN_RECORD(limits.rows) },
	{ "keep-slowest", 0, "N", "slowest calls kept besides (default 100)", set_slowest,
	  IN_RECORD(limits.slowest) },
	{ "memory", 0, "SIZE", "cap on all those rows together (default 256M)", set_memory,
	  IN_RECORD(limits.memory_bytes) },
	{ "buffer", 0, "SIZE", "each CPU's kernel buffer (default 8M, less past 32 CPUs)",
	  set_buffer, IN_RECORD(buffer_bytes) },
	{ 0 },
};

int capture_settings_init(struct capture_settings *settings, int argc, char **argv)
{
	/* A copy, since parsing reorders argv. */
	char **command_line = calloc(argc + 2, sizeof(*command_line));

	signals_hold_snapshot_requests();
	*settings = (struct capture_settings){
		.record.limits = { .rows = DEFAULT_ROWS,
				   .memory_bytes = DEFAULT_MEMORY_BYTES,
				   .slowest = DEFAULT_SLOWEST },
		.record.command_line = command_line,
	};
	if (!command_line)
		return report_no_memory();
	command_line[0] = program_invocation_name;
	memcpy(command_line + 1, argv, argc * sizeof(*argv));
	return EXIT_DONE;
}

void capture_settings_free(struct capture_settings *settings)
{
	free((void *)settings->record.command_line);
	vec_free(&settings->probes.requests);
	vec_for_each(list, &settings->counter_lists)
		free(*list);
	vec_free(&settings->counter_lists);
}

static bool lacks_target(const struct capture_settings *settings)
{
	const struct probe_settings *probes = &settings->probes;
	const struct record_options *record = &settings->record;

	if (record->pid || record->binary)
		return false;
	return !probes->tracepoint_count || probes->requests.count > probes->tracepoint_count ||
	       record->sample_hz || record->follow;
}

int capture_settings_settle_target(const struct command *command, struct capture_settings *settings)
{
	struct record_options *record = &settings->record;

	if ((record->pid && record->binary) || lacks_target(settings))
		return usage_error(command, "give either --pid PID or --binary FILE");
	/* Every user of a file is traced already, children included. */
	record->follow &= !record->binary;
	record->await_matches = record->follow;
	return EXIT_DONE;
}

int capture_settings_complete(const struct command *command, struct capture_settings *settings)
{
	struct record_options *record = &settings->record;
	struct plan_options syntax_only = { 0 };
	struct plan *plan = NULL;
	struct error err;
	int status;

	if (settings->unwind_given && !record->sample_hz)
		return usage_error(command, "--unwind is for stack samples; add --sample");
	if (!settings->probes.requests.count && !record->sample_hz && !settings->chooses_functions)
		return usage_error(
			command,
			"name a function with -f ('uprof list' shows them), or find one with --sample");
	if (probe_settings_complete(&settings->probes, &err) ||
	    branch_options_check(&record->branches, &err))
		return usage_error(command, "%s", err.message);
	syntax_only.requests = record->requests = settings->probes.requests.items;
	record->tracepoint_count = settings->probes.tracepoint_count;
	record->most_state_keys = settings->probes.most_state_keys;
	syntax_only.request_count = record->request_count =
		settings->probes.requests.count - record->tracepoint_count;
	for (size_t i = 0; i < record->tracepoint_count; i++)
		if (tracepoint_check_syntax(&record->requests[record->request_count + i], &err))
			return report_usage_failure(command, &err);
	if (record->branches.source && !record->request_count && !settings->chooses_functions)
		return usage_error(command, "--branches looks inside functions; name one with -f");
	if (snapshot_options_complete(record, &err) || counter_options_check(record, &err))
		return usage_error(command, "%s", err.message);
	if (record->tracepoint_count && settings->budget_given && record->budget_percent > 0)
		log_warning(
			"--budget covers functions, not tracepoints; narrow those with --where");
	/* No one process can give evidence for all the users of a file. */
	if (record->binary && !settings->returns_given)
		record->returns = RETURNS_PROVEN;
	status = plan_create(&syntax_only, &plan, &err);
	if (status)
		return report_usage_failure(command, &err);
	plan_free(plan);
	return EXIT_DONE;
}
