// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/json_values.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "plan/plan.h"
#include "record/record.h"

/* A longer name pushes the rest of its own row along, and no other. */
#define WIDEST_NAME_COLUMN 48

struct list_settings {
	pid_t pid;
	enum return_policy returns;
	bool json;
};

struct column_widths {
	int name;
	int file;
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

static const char *cost_name(const struct planned_function *function)
{
	return function->fast ? "fast" : "slow";
}

static const char *file_name(const struct plan *plan, size_t file)
{
	return text_base_name(plan_file(plan, file)->path);
}

static void print_cell(const char *text, int width, const char *after)
{
	auto_free char *printable = text_printable(text);

	printf("%-*s%s", width, printable ?: "?", after);
}

static void widen(int *width, const char *text, int most)
{
	int length = (int)strnlen(text, most + 1);

	if (length > *width && length <= most)
		*width = length;
}

static struct column_widths measure(const struct plan *plan)
{
	struct column_widths widths = { (int)strlen("FUNCTION"), (int)strlen("FILE") };

	for (size_t i = 0; i < plan_function_count(plan); i++)
		widen(&widths.name, plan_function(plan, i)->label, WIDEST_NAME_COLUMN);
	for (size_t i = 0; i < plan_skipped_count(plan); i++)
		widen(&widths.name, plan_skipped(plan, i)->label, WIDEST_NAME_COLUMN);
	for (size_t i = 0; i < plan_file_count(plan); i++)
		widen(&widths.file, file_name(plan, i), WIDEST_NAME_COLUMN);
	return widths;
}

static void print_row(struct column_widths widths, const char *name, const char *method,
		      const char *cost, const char *file, const char *reason)
{
	print_cell(name, widths.name, "  ");
	printf("%-9s  %-4s  ", method, cost);
	print_cell(file, widths.file, "  ");
	print_cell(reason, 0, "\n");
}

static void print_table(const struct plan *plan)
{
	struct column_widths widths = measure(plan);

	print_row(widths, "FUNCTION", "RETURNS", "COST", "FILE", "REASON");
	for (size_t i = 0; i < plan_function_count(plan); i++) {
		const struct planned_function *function = plan_function(plan, i);

		print_row(widths, function->label, return_method_name(function->method),
			  cost_name(function), file_name(plan, function->file), function->reason);
		vec_for_each(warning, &function->warnings) {
			fputs("  warning: ", stdout);
			print_cell(*warning, 0, "\n");
		}
	}
	for (size_t i = 0; i < plan_skipped_count(plan); i++) {
		const struct skipped_function *skipped = plan_skipped(plan, i);

		print_row(widths, skipped->label, "skipped", "-", file_name(plan, skipped->file),
			  skipped->reason);
	}
}

static json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

/* Returns NULL, having freed both, if either is NULL or memory runs out. */
static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *site_to_json(const struct site *site)
{
	static const char *const roles[] = {
		[SITE_ENTRY] = "entry",	       [SITE_RETURN] = "return",
		[SITE_TAIL_JUMP] = "tailJump", [SITE_INDIRECT_JUMP] = "indirectJump",
		[SITE_LOOP_BACK] = "loopBack",
	};

	return json_pack("{s:s, s:o, s:b}", "role", roles[site->role], "address",
			 json_address(site->address), "emulated", site->emulated);
}

static json_t *function_to_json(const struct plan *plan, size_t index)
{
	const struct planned_function *function = plan_function(plan, index);
	json_t *warnings = json_array(), *sites = json_array();

	vec_for_each(warning, &function->warnings)
		warnings = append(warnings, json_text(*warning));
	vec_for_each(site, &function->sites)
		sites = append(sites, site_to_json(site));
	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:o}", "name",
			 json_text(function->label), "symbol", json_text(function->symbol), "file",
			 json_text(plan_file(plan, function->file)->path), "address",
			 json_address(function->address), "returns",
			 return_method_name(function->method), "cost", cost_name(function),
			 "reason", json_text(function->reason), "warnings", warnings, "sites",
			 sites);
}

static json_t *skipped_to_json(const struct plan *plan, size_t index)
{
	const struct skipped_function *skipped = plan_skipped(plan, index);

	return json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(skipped->label), "file",
			 json_text(plan_file(plan, skipped->file)->path), "address",
			 json_address(skipped->address), "reason", json_text(skipped->reason));
}

/* Takes `item`. Jansson escapes every control code but DEL. */
static int print_json_item(json_t *item)
{
	auto_free char *text = item ? json_dumps(item, JSON_ENSURE_ASCII) : NULL;

	json_decref(item);
	for (const char *c = text; c && *c; c++) {
		if (*c == '\x7f')
			fputs("\\u007f", stdout);
		else
			putchar(*c);
	}
	return text ? 0 : -ENOMEM;
}

/* An item at a time, since a large program has some hundred thousand. */
static int print_json_array(const char *key, const struct plan *plan, size_t count,
			    json_t *(*item_at)(const struct plan *, size_t))
{
	printf("\"%s\": [", key);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n  " : "\n  ", stdout);
		if (print_json_item(item_at(plan, i)))
			return -ENOMEM;
	}
	fputs(count ? "\n]" : "]", stdout);
	return 0;
}

static int print_json(const struct plan *plan, struct error *err)
{
	static const char *const stack_uses[] = {
		[STACKS_PLAIN] = "plain",
		[STACKS_SWITCHED] = "switched",
		[STACKS_COPIED] = "copied",
	};

	printf("{\"stacks\": \"%s\", ", stack_uses[plan_stack_use(plan)]);
	if (print_json_array("functions", plan, plan_function_count(plan), function_to_json))
		return fail_no_memory(err);
	fputs(", ", stdout);
	if (print_json_array("skipped", plan, plan_skipped_count(plan), skipped_to_json))
		return fail_no_memory(err);
	puts("}");
	return 0;
}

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
		return print_json(plan, err) ?: status;
	print_table(plan);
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
