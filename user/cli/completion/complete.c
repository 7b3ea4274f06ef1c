// SPDX-License-Identifier: MIT
#include "cli/completion/complete.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/reader.h"
#include "cli/commands.h"
#include "cli/completion/functions.h"
#include "cli/completion/processes.h"
#include "cli/failure.h"
#include "cli/help.h"
#include "kernel/event_names.h"
#include "kernel/tracepoints.h"
#include "plan/request.h"
#include "stat/job.h"

/* What the words around the cursor say. */
struct context {
	const struct command *command;
	const struct option_spec *option; /* whose value is at the cursor, or NULL */
	bool follows_options;
	const char *pid;
	const char *binary;
	VEC(const char *) operands; /* but for one at the cursor */
	size_t operands_before;
};

/* Values that the shell completes. */
static const struct {
	const char *value_name;
	const char *kind;
} shell_kinds[] = {
	{ "FILE", "files" },	      { "DIR", "folders" }, { "CAPTURE", "captures" },
	{ "CAPTURE...", "captures" }, { "USER", "users" },  { "COMMAND", "programs" },
};

static void context_free(struct context *context)
{
	vec_free(&context->operands);
}

/* The option in `word` that takes a value, if any, and that value if the word holds it too. */
static const struct option_spec *option_in(const struct command *command, const char *word,
					   const char **value)
{
	const struct option_spec *spec = command_long_option(command, word);

	*value = spec && strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
		spec = command_short_option(command, *letter);
		*value = letter[1] ? letter + 1 : NULL;
		if (!spec || spec->value_name)
			break;
	}
	return spec && spec->value_name && (*value || !option_value_is_optional(spec)) ? spec
										       : NULL;
}

static void read_context(struct context *context, const struct typed_line *line,
			 struct offers *offers)
{
	const struct option_spec *waiting = NULL, *list = NULL;
	bool options_ended = false;

	for (size_t i = 2; i < line->words.count; i++) {
		const char *word = line->words.items[i], *value = word;
		const struct option_spec *spec = take_pointer(waiting);
		bool is_current = i == line->current;

		context->follows_options |= is_current && options_ended;
		if (!spec && word[0] == '-' && !options_ended) {
			options_ended = !is_current && !strcmp(word, "--");
			spec = option_in(context->command, word, &value);
			list = spec && text_ends_with(spec->value_name, "...") ? spec : NULL;
			waiting = value ? NULL : take_pointer(spec);
		} else if (!spec && list) {
			spec = list;
		} else if (!spec && !is_current && *word && !vec_push(&context->operands, word)) {
			context->operands_before += i < line->current;
			options_ended |= context->command->operands == OPERANDS_COMMAND;
		}
		if (spec && is_current) {
			context->option = spec;
			offers->typed = value;
		} else if (spec && !strcmp(spec->name, "pid")) {
			context->pid = value;
		} else if (spec && !strcmp(spec->name, "binary")) {
			context->binary = value;
		}
	}
}

static void offer_from_captures(struct offers *offers, const struct context *context, bool columns)
{
	vec_for_each(path, &context->operands) {
		auto_cleanup(capture_close) struct capture capture = { 0 };
		struct error err;

		if (capture_open(*path, CHECK_MANIFEST, &capture, &err))
			continue;
		vec_for_each(function, &capture.functions) {
			for (size_t i = 0; columns && i < function->samples.count; i++)
				offers_add(offers, function->samples.items[i].name, NULL);
			if (!columns)
				offers_add(offers, function->label, NULL);
		}
	}
}

static void offer_patterns(struct offers *offers, const struct context *context)
{
	enum operand_kind kind = context->command->operands;
	const char *first = context->operands.count ? context->operands.items[0] : NULL;
	auto_free char *program =
		first && kind == OPERANDS_COMMAND ? find_program(first, NULL) : NULL;
	const char *file = kind == OPERANDS_PATTERNS && !context->pid ? first : context->binary;

	if (kind == OPERANDS_CAPTURES)
		offer_from_captures(offers, context, false);
	else if (*offers->typed && strchr("./", *offers->typed) && !strchr(offers->typed, ':'))
		offers->kind = "files";
	else
		offer_functions(offers, context->pid ? process_meant_by(context->pid) : 0,
				program ?: file);
}

static void offer_tracepoint(void *offers, const char *name)
{
	auto_free char *source = text_format(TRACEPOINT_PREFIX "%s", name);

	if (source)
		offers_add(offers, source, NULL);
}

/* The kernel has thousands of tracepoints, so they wait until their prefix is typed. */
static void offer_sources(struct offers *offers, const struct context *context)
{
	auto_close int events = -1;
	struct error ignored;

	if (!text_starts_with(offers->typed, TRACEPOINT_PREFIX)) {
		offers_add(offers, TRACEPOINT_PREFIX, NULL);
		offer_patterns(offers, context);
		return;
	}
	events = tracepoints_open_events(&ignored);
	if (events >= 0)
		tracepoints_visit(events, offer_tracepoint, offers);
}

static void skip_earlier_items(struct offers *offers)
{
	const char *comma = strrchr(offers->typed, ',');

	offers->typed = comma ? comma + 1 : offers->typed;
}

/* `form` is one of the alternatives of an option's `value_name`. */
static void offer_form(struct offers *offers, const struct context *context, const char *form)
{
	for (size_t i = 0; i < ARRAY_SIZE(shell_kinds); i++)
		if (!strcmp(form, shell_kinds[i].value_name))
			offers->kind = shell_kinds[i].kind;
	if (islower((unsigned char)form[0])) {
		skip_earlier_items(offers);
		offers_add(offers, form, NULL);
	} else if (!strcmp(form, "PID")) {
		offers->kind = "pids";
		offer_processes(offers);
	} else if (!strcmp(form, "EVENT")) {
		skip_earlier_items(offers);
		for (size_t i = 0; event_known_name(i); i++)
			offers_add(offers, event_known_name(i), NULL);
	} else if (!strcmp(form, "COLUMN")) {
		offer_from_captures(offers, context, true);
	} else if (!strcmp(form, "SOURCE")) {
		offer_sources(offers, context);
	} else if (text_ends_with(form, "PATTERN") || !strcmp(form, "FUNCTION")) {
		offer_patterns(offers, context);
	}
}

static void offer_values(struct offers *offers, const struct context *context)
{
	const char *name = context->option->value_name;
	auto_free char *forms = option_value_is_optional(context->option)
					? strndup(name + strlen("[="), strlen(name) - strlen("[=]"))
					: strdup(name);

	for (char *rest = forms; rest;)
		offer_form(offers, context, strsep(&rest, "|"));
}

static void offer_options(struct offers *offers, const struct command *command)
{
	for_each_group(group, command) {
		for_each_option(spec, group) {
			auto_free char *name = text_format("--%s", spec->name);
			auto_free char *with_value = text_format("--%s=", spec->name);

			if (!name || !with_value)
				continue;
			offers_add(offers, name, spec->help);
			if (option_value_is_optional(spec))
				offers_add(offers, with_value, spec->help);
		}
	}
}

static void offer_operands(struct offers *offers, const struct context *context)
{
	enum operand_kind kind = context->command->operands;

	if (kind == OPERANDS_COMMAND && context->operands_before)
		offers->kind = "arguments";
	else if (kind == OPERANDS_COMMAND && (context->follows_options || *offers->typed))
		offers->kind = "programs";
	else if (kind == OPERANDS_CAPTURES)
		offers->kind = "captures";
	else if (kind == OPERANDS_PATTERNS && !context->pid && !context->operands_before)
		offers->kind = "files";
	else if (kind == OPERANDS_PATTERNS)
		offer_patterns(offers, context);
	else
		offer_options(offers, context->command);
}

static void offer_commands(struct offers *offers, bool is_first_word)
{
	for_each_command(command)
		offers_add(offers, (*command)->name, (*command)->summary);
	if (is_first_word)
		offers_add(offers, "help", "Show a command's options and examples");
	if (is_first_word && *offers->typed == '-')
		offer_options(offers, &help_overview);
}

static void find_offers(struct offers *offers, const struct typed_line *line)
{
	auto_cleanup(context_free) struct context context = { 0 };
	char *const *words = line->words.items;

	if (!line->current)
		return;
	if (line->current == 1 || (line->current == 2 && !strcmp(words[1], "help"))) {
		offer_commands(offers, line->current == 1);
		return;
	}
	context.command = command_named(words[1]);
	if (!context.command)
		return;
	read_context(&context, line, offers);
	if (text_ends_with(words[line->current - 1], ">") && strlen(words[line->current - 1]) <= 2)
		offers->kind = "files";
	else if (context.option)
		offer_values(offers, &context);
	else if (*offers->typed == '-' && !context.follows_options)
		offer_options(offers, context.command);
	else
		offer_operands(offers, &context);
}

int complete_run(int argc, char **argv)
{
	auto_cleanup(typed_line_free) struct typed_line line = { 0 };
	auto_cleanup(offers_free) struct offers offers = { 0 };

	if (argc < 3)
		return EXIT_USAGE;
	log_set_quiet(true);
	/* Tab must not wait for a server. */
	unsetenv("DEBUGINFOD_URLS");
	if (typed_line_split(argv[1], argv[2], argc > 3 ? argv[3] : "", &line))
		return EXIT_FAILED;
	offers.typed = line.words.items[line.current];
	find_offers(&offers, &line);
	offers_print(&offers, &line);
	return EXIT_DONE;
}
