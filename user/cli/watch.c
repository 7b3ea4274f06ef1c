// SPDX-License-Identifier: MIT
#include "watch/watch.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "base/words.h"
#include "cli/capture_options.h"
#include "cli/commands.h"
#include "cli/options.h"

#define DEFAULT_BUDGET_PERCENT 1
#define DEFAULT_KEEP 1000
#define DEFAULT_KEEP_BYTES (1ULL << 30)
#define DEFAULT_EXEC_TIMEOUT_NS (3600 * NS_PER_SECOND)
#define SHORTEST_PERIOD_NS (10 * NS_PER_MS)
/* Sums of such times cannot overflow. */
#define LONGEST_TIME_NS (366LL * 24 * 3600 * NS_PER_SECOND)

#define IN_WATCH(field) offsetof(struct watch_settings, watch.field)

struct watch_settings {
	struct capture_settings capture; /* first, as its options expect */
	struct watch_options watch;
	const char *exec;
	bool shell;
};

static int set_time(void *field, const char *value, struct error *err)
{
	int status = option_duration_ns(field, value, err);

	if (!status && *(int64_t *)field > LONGEST_TIME_NS)
		return fail(err, -EINVAL, "'%s' is over a year; give a shorter time", value);
	return status;
}

static int set_jitter(void *field, const char *value, struct error *err)
{
	return parse_duration(value, field, err);
}

static int set_keep(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, UINT32_MAX, field, err);
}

static int set_keep_size(void *field, const char *value, struct error *err)
{
	int status = parse_size(value, field, err);

	if (!status && !*(uint64_t *)field)
		return fail(err, -EINVAL, "'%s' has no room for a capture; give a size such as 1G",
			    value);
	return status;
}

static const struct option_spec target_options[] = {
	{ "pid", 'p', "PID", "watch this process, until it ends", option_pid, IN_RECORD(pid) },
	{ "binary", 0, "FILE", "watch every process that runs this file, across upgrades",
	  option_string, IN_RECORD(binary) },
	{ "follow", 0, NULL, "also trace the process's descendants", option_bool,
	  IN_RECORD(follow) },
	{ 0 },
};

static const struct option_spec schedule_options[] = {
	{ "period", 0, "TIME", "start a window of --duration this often", set_time,
	  IN_WATCH(period_ns) },
	{ "jitter", 0, "TIME", "delay each window by a random time up to this", set_jitter,
	  IN_WATCH(jitter_ns) },
	{ 0 },
};

static const struct option_spec result_options[] = {
	{ "keep", 0, "N", "newest captures kept in the folder of -o", set_keep, IN_WATCH(keep) },
	{ "keep-size", 0, "SIZE", "cap on their size (with neither option: 1000 and 1G)",
	  set_keep_size, IN_WATCH(keep_bytes) },
	{ "exec", 0, "COMMAND", "run this with each capture's path as its last argument",
	  option_string, offsetof(struct watch_settings, exec) },
	{ "shell", 0, NULL, "run it with /bin/sh, where the path is \"$1\"", option_bool,
	  offsetof(struct watch_settings, shell) },
	{ "user", 0, "USER", "run it as this user, who is given the captures", option_string,
	  IN_WATCH(user) },
	{ "exec-timeout", 0, "TIME", "kill it after this long (default 1h)", set_time,
	  IN_WATCH(command_timeout_ns) },
	{ "metrics-file", 0, "FILE", "keep Prometheus metrics in this file", option_string,
	  IN_WATCH(metrics_file) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Target", target_options },
	{ "Schedule", schedule_options },
	{ "After each window", result_options },
	CAPTURE_OPTION_GROUPS,
	{ "General", general_options },
	{ 0 },
};

static int check_schedule(const struct watch_options *watch, int64_t duration_ns, struct error *err)
{
	if (!watch->period_ns || !duration_ns)
		return fail(err, -EINVAL,
			    "say how often and how long to trace, as in --period 60s -d 5s");
	if (duration_ns > watch->period_ns)
		return fail(
			err, -EINVAL,
			"the duration (%s) is longer than the period (%s); shorten -d, or lengthen --period",
			format_duration((double)duration_ns).text,
			format_duration((double)watch->period_ns).text);
	if (watch->period_ns < SHORTEST_PERIOD_NS)
		return fail(err, -EINVAL, "no window starts that quickly; make --period %s or more",
			    format_duration(SHORTEST_PERIOD_NS).text);
	if (watch->jitter_ns > watch->period_ns - duration_ns)
		return fail(
			err, -EINVAL,
			"--jitter could push a window out of its period; give at most the period less the duration (%s)",
			format_duration((double)(watch->period_ns - duration_ns)).text);
	return 0;
}

static int split_command(struct watch_settings *settings, struct error *err)
{
	struct watch_options *watch = &settings->watch;
	char *shell[] = { "/bin/sh", "-c", (char *)settings->exec, "sh", NULL };

	if (!settings->exec && (settings->shell || watch->user || watch->command_timeout_ns))
		return fail(err, -EINVAL,
			    "--shell, --user and --exec-timeout apply to --exec; give that too");
	if (!settings->exec)
		return 0;
	if (!settings->shell)
		return words_split(settings->exec, &watch->command, err);
	/* The word after the text is its $0, so that the path becomes $1. */
	watch->command = malloc(sizeof(shell));
	if (!watch->command)
		return fail_no_memory(err);
	memcpy(watch->command, shell, sizeof(shell));
	return 0;
}

static void apply_defaults(struct watch_settings *settings)
{
	struct record_options *record = &settings->capture.record;
	struct watch_options *watch = &settings->watch;

	if (!settings->capture.returns_given)
		record->returns = RETURNS_PROVEN;
	if (!settings->capture.budget_given)
		record->budget_percent = DEFAULT_BUDGET_PERCENT;
	if (!watch->keep && !watch->keep_bytes) {
		watch->keep = DEFAULT_KEEP;
		watch->keep_bytes = DEFAULT_KEEP_BYTES;
	}
	watch->command_timeout_ns = watch->command_timeout_ns ?: DEFAULT_EXEC_TIMEOUT_NS;
}

static void watch_settings_free(struct watch_settings *settings)
{
	capture_settings_free(&settings->capture);
	free(settings->watch.command);
}

static int watch(int argc, char **argv)
{
	auto_cleanup(watch_settings_free) struct watch_settings settings = { 0 };
	struct record_options *record = &settings.capture.record;
	int status = capture_settings_init(&settings.capture, argc, argv);
	struct operands operands;
	struct error err;

	if (status || !options_parse(&watch_command, argc, argv, &settings, &operands, &status))
		return status;
	if (operands.count)
		return usage_error(&watch_command,
				   "unexpected '%s' (the command of --exec goes in quotes)",
				   operands.words[0]);
	status = capture_settings_settle_target(&watch_command, &settings.capture);
	if (status)
		return status;
	if (check_schedule(&settings.watch, record->duration_ns, &err) ||
	    split_command(&settings, &err))
		return report_usage_failure(&watch_command, &err);
	apply_defaults(&settings);
	status = capture_settings_complete(&watch_command, &settings.capture);
	if (status)
		return status;
	return watch_run(&settings.watch, record, &err) ? report_failure(&err) : EXIT_DONE;
}

static const struct example examples[] = {
	{ "Trace for 5 seconds of every minute",
	  "sudo uprof watch --pid 4242 -f handle --period 60s -d 5s -o captures" },
	{ "Stay on a service across restarts, for Prometheus",
	  "sudo uprof watch --binary /usr/bin/redis-server -f call \\\n"
	  "      --period 5m -d 10s --jitter 4m --keep 288 \\\n"
	  "      --metrics-file /var/lib/prometheus/node-exporter/redis.prom" },
	{ "Print a report for each minute",
	  "sudo uprof watch --pid 4242 -f handle --period 1m -d 1m \\\n"
	  "      --exec 'uprof report'" },
	{ 0 },
};

const struct command watch_command = {
	.name = "watch",
	.summary = "Time calls for a part of every period, for months",
	.usage = "(--pid PID | --binary FILE) --period TIME -d TIME -f [FILE:]PATTERN... [options]",
	.note = "Here -d is each window's length, -o the folder of captures, and the defaults are --budget 1 and --returns proven.",
	.groups = groups,
	.examples = examples,
	.run = watch,
};
