// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/list_output.h"
#include "cli/operands.h"
#include "cli/options.h"
#include "plan/plan.h"
#include "record/record.h"

struct list_settings {
	pid_t pid;
	enum return_policy returns;
	bool json;
};

static int option_returns(void *field, const char *value, struct error *err)
{
	return parse_return_policy(value, field, err);
}

static const struct option_spec list_options[] = {
	{ "pid", 'p', "PID", "search all that this process has mapped", option_pid,
	  offsetof(struct list_settings, pid) },
	{ "returns", 0, RETURN_POLICIES, "plan as a capture with this option would (default auto)",
	  option_returns, offsetof(struct list_settings, returns) },
	{ "json", 0, NULL, "print JSON", option_bool, offsetof(struct list_settings, json) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", list_options },
	{ "General", general_options },
	{ 0 },
};

static int list(struct plan *plan, const struct list_settings *settings, const char *file,
		struct error *err)
{
	int status =
		file ? plan_add_file(plan, file, err) : plan_add_process(plan, settings->pid, err);

	if (status)
		return status;
	/* That a match cannot be traced is an answer, and is worth showing before the error. */
	status = plan_check_patterns(plan, err);
	if (status && status != -ENOTSUP)
		return status;
	if (settings->json)
		return list_print_json(plan, err) ?: status;
	list_print_table(plan);
	return status;
}

static int run_list(int argc, char **argv)
{
	auto_free struct probe_request *requests = NULL;
	struct list_settings settings = { .returns = RETURNS_AUTO };
	struct plan_options options = { 0 };
	const char *file = NULL;
	struct kernel_features features;
	struct operands operands;
	struct plan *plan;
	struct error err;
	int status;

	if (!options_parse(&list_command, argc, argv, &settings, &operands, &status))
		return status;
	if (!settings.pid && !operands.count)
		return usage_error(&list_command, "nothing to list; give --pid PID or a FILE");
	if (!settings.pid && word_is_number(operands.words[0]) && is_absent(operands.words[0]))
		return usage_error(&list_command,
				   "there is no file '%s'; for a process, give --pid %s",
				   operands.words[0], operands.words[0]);
	if (!settings.pid && !strchr(operands.words[0], '/') && is_absent(operands.words[0])) {
		log_status(
			"cannot open %s: %s; PATH is not searched, so give the file's path, or a process with --pid",
			operands.words[0], strerror(ENOENT));
		return EXIT_FAILED;
	}
	if (!settings.pid) {
		file = *operands.words++;
		operands.count--;
	}
	options.request_count = operands.count ?: 1;
	options.requests = requests = calloc(options.request_count, sizeof(*requests));
	if (!requests)
		return report_no_memory();
	for (size_t i = 0; i < options.request_count; i++)
		requests[i].pattern = operands.count ? operands.words[i] : "*";
	if (features_detect(&features, &err))
		return report_failure(&err);
	options.returns = settings.returns;
	options.kernel = record_kernel_traits(&features);
	status = plan_create(&options, &plan, &err);
	if (status)
		return status == -EINVAL ? report_usage_failure(&list_command, &err)
					 : report_failure(&err);
	status = list(plan, &settings, file, &err);
	plan_free(plan);
	return status ? report_failure(&err) : EXIT_DONE;
}

static const struct example examples[] = {
	{ "List a file's functions by pattern", "uprof list /usr/bin/redis-server 'process*'" },
	{ "See how watch would trace a library's function",
	  "sudo uprof list --pid 4242 libc:malloc --returns proven" },
	{ 0 },
};

const struct command list_command = {
	.name = "list",
	.summary = "Show what can be probed, how, and at what cost",
	.usage = "(--pid PID | FILE) [[FILE:]PATTERN...] [options]",
	.groups = groups,
	.examples = examples,
	.operands = OPERANDS_PATTERNS,
	.run = run_list,
};
