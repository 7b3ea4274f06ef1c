// SPDX-License-Identifier: MIT
#include "cli/unguided.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/words.h"
#include "choice/choice.h"
#include "cli/commands.h"
#include "cli/summary.h"

#define DEFAULT_BUDGET_PERCENT 2
#define DEFAULT_DURATION_NS (5 * NS_PER_SECOND)

static void print_word(const char *word)
{
	auto_free char *quoted = words_join((char *const[]){ (char *)word, NULL });
	auto_free char *printable = quoted ? text_printable(quoted) : NULL;

	printf(" %s", printable ?: "?");
}

static void print_repeating_command(const struct record_options *record)
{
	printf("\nTo time the same functions again:\n  uprof attach --pid %d%s --returns %s",
	       record->pid, record->follow ? " --follow" : "", return_policy_name(record->returns));
	if (record->budget_percent)
		printf(" --budget %g", record->budget_percent);
	printf(" -d %gs", (double)record->duration_ns / NS_PER_SECOND);
	for (size_t i = 0; i < record->request_count; i++) {
		fputs(" -f", stdout);
		print_word(record->requests[i].pattern);
	}
	putchar('\n');
}

static void set_defaults(struct capture_settings *settings)
{
	struct record_options *record = &settings->record;

	if (!settings->returns_given)
		record->returns = RETURNS_PROVEN;
	if (!settings->budget_given)
		record->budget_percent = DEFAULT_BUDGET_PERCENT;
	if (!record->duration_ns)
		record->duration_ns = DEFAULT_DURATION_NS;
}

static int add_requests(struct probe_settings *probes, const struct choice *choice,
			struct error *err)
{
	vec_for_each(pattern, &choice->patterns)
		if (vec_push(&probes->requests, (struct probe_request){ .pattern = *pattern }))
			return fail_no_memory(err);
	return 0;
}

int attach_unguided(struct capture_settings *settings)
{
	auto_cleanup(choice_free) struct choice choice = { 0 };
	struct session *session = NULL;
	struct error err;
	int status;

	set_defaults(settings);
	status = choice_make(&settings->record, &choice, &err);
	if (status == -EINTR) {
		log_status("%s", err.message);
		return EXIT_DONE;
	}
	if (status || add_requests(&settings->probes, &choice, &err))
		return report_failure(&err);
	status = capture_settings_complete(&attach_command, settings);
	if (status)
		return status;
	log_status("timing those that do for %s",
		   format_duration((double)settings->record.duration_ns).text);
	settings->record.held_pidfd = take_descriptor(&choice.pidfd);
	status = capture_and_summarise(&settings->record, stdout, &session);
	if (!status)
		print_repeating_command(&settings->record);
	record_free(session);
	return status;
}
