// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/stat_options.h"
#include "output/destination.h"
#include "stat/result_report.h"
#include "stat/tools.h"

static int save(struct destination *destination, const struct stat_result *result,
		struct error *err)
{
	if (stat_print_json(destination->stream, result))
		return fail_no_memory(err);
	if (fflush(destination->stream) || ferror(destination->stream))
		return destination_fail(destination, -(errno ?: EIO), err);
	return destination_commit(destination, err);
}

static int measure_and_print(const struct stat_settings *settings, struct stat_result *result)
{
	auto_cleanup(destination_close) struct destination destination = { 0 };
	bool saves_to_stdout = settings->output && !strcmp(settings->output, "-");
	int status = EXIT_DONE;
	struct error err;

	if (settings->output && destination_open(&destination, settings->output, NULL, &err))
		return report_failure(&err);
	if (tools_measure(result, &err))
		status = report_failure(&err);
	/* What was measured before a failure is still worth having. */
	if (status && !result->run_count)
		return status;
	if (settings->output && save(&destination, result, &err))
		status = report_failure(&err);
	if (!saves_to_stdout &&
	    (settings->json ? stat_print_json : stat_print_text)(stdout, result))
		status = report_no_memory();
	fflush(stdout);
	return stat_log_failures(result) ? EXIT_FAILED : status;
}

static int run_stat(int argc, char **argv)
{
	auto_cleanup(stat_settings_free) struct stat_settings settings = { 0 };
	auto_cleanup(result_free) struct stat_result result = { .request = &settings.request };
	struct operands operands;
	struct error err;
	int status;

	if (!options_parse(&stat_command, argc, argv, &settings, &operands, &status))
		return status;
	if (stat_settings_complete(&settings, &operands, &err) ||
	    matrix_expand(&settings.request, &result.benchmarks, &err))
		return report_usage_failure(&stat_command, &err);
	return measure_and_print(&settings, &result);
}

static const struct example examples[] = {
	{ "Time a command", "uprof stat -- gzip -kf data.csv" },
	{ "Compare two, by time and by instructions",
	  "uprof stat --tool time,callgrind -c './old job' -c './new job'" },
	{ "Compare two interpreters on two programs",
	  "uprof stat --param py=python3,pypy3 --param test=nbody,json \\\n"
	  "      -c '{py} {test}.py'" },
	{ 0 },
};

const struct command stat_command = {
	.name = "stat",
	.summary = "Measure whole commands: time, counters, instructions, size",
	.usage = "[options] (-- COMMAND... | -c 'COMMAND'...)",
	.groups = stat_option_groups,
	.examples = examples,
	.operands = OPERANDS_COMMAND,
	.run = run_stat,
};
