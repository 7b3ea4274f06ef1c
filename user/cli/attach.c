// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "cli/capture_options.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cli/unguided.h"

static const struct option_spec target_options[] = {
	{ "pid", 'p', "PID", "trace every thread of this process", option_pid,
	  offsetof(struct capture_settings, record.pid) },
	{ "binary", 0, "FILE", "trace every process, present or future, that runs this file",
	  option_string, offsetof(struct capture_settings, record.binary) },
	{ "follow", 0, NULL, "also trace the process's descendants", option_bool,
	  offsetof(struct capture_settings, record.follow) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Target", target_options },
	CAPTURE_OPTION_GROUPS,
	{ "General", general_options },
	{ 0 },
};

static int reject_operand(const struct capture_settings *settings, const char *word)
{
	const char *advice = "a function goes after -f";

	if (word_is_number(word) && settings->record.pid)
		advice = "--pid takes one process; add --follow for its children, or use --binary";
	else if (!settings->record.pid && !settings->record.binary)
		advice =
			"give a process with --pid or a file with --binary; 'uprof run' starts a command";
	return usage_error(&attach_command, "unexpected '%s' (%s)", word, advice);
}

static int attach(int argc, char **argv)
{
	auto_cleanup(capture_settings_free) struct capture_settings settings;
	struct record_options *record = &settings.record;
	int status = capture_settings_init(&settings, argc, argv);
	struct session *session = NULL;
	struct operands operands;

	if (status || !options_parse(&attach_command, argc, argv, &settings, &operands, &status))
		return status;
	if (operands.count)
		return reject_operand(&settings, operands.words[0]);
	status = capture_settings_settle_target(&attach_command, &settings);
	if (status)
		return status;
	settings.chooses_functions =
		record->pid && !settings.probes.requests.count && !record->sample_hz;
	status = capture_settings_complete(&attach_command, &settings);
	if (status)
		return status;
	record->show_progress = isatty(STDERR_FILENO);
	if (settings.chooses_functions)
		return attach_unguided(&settings);

	status = capture_and_summarise(record, stdout, &session);
	record_free(session);
	return status;
}

static const struct example examples[] = {
	{ "Let uprof choose the functions", "sudo uprof attach --pid 4242" },
	{ "Time one function for 5 seconds",
	  "sudo uprof attach --pid $(pidof redis-server) -f call -d 5s" },
	{ "Time many, in a process and its children",
	  "sudo uprof attach --pid 4242 --follow -f 'ngx_http_*_request'" },
	{ "Keep an argument, and only the calls that pass a test",
	  "sudo uprof attach --pid 4242 -f libc:malloc \\\n"
	  "      -a size=arg0 --where 'arg0 > 4096'" },
	{ "Time each job from one function to another",
	  "sudo uprof attach --pid 4242 --span job \\\n"
	  "      --begin submit --key arg0 --end done --key arg1" },
	{ "Sample stacks", "sudo uprof attach --pid 4242 --sample -d 10s" },
	{ "Trace every process that runs a file",
	  "sudo uprof attach --binary ./server -f handle -o slow-morning" },
	{ 0 },
};

const struct command attach_command = {
	.name = "attach",
	.summary = "Time calls in running processes",
	.usage = "(--pid PID | --binary FILE) [-f [FILE:]PATTERN]... [--sample] [options]",
	.note = "With --pid and neither -f nor --sample, uprof chooses the functions, and ends after about 8 s. Otherwise it traces until -d is over, the target ends, or you press Ctrl-C.",
	.groups = groups,
	.examples = examples,
	.run = attach,
};
