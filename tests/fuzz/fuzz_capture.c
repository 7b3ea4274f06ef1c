// SPDX-License-Identifier: MIT
/*
 * The input is a capture, packed as packed_capture.h says. A first byte other than '=' picks one of
 * the commands; otherwise all are run. The manifest gets the true sizes and checksums of the files.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/packed_capture.h"

#define MAX_WORDS 8
#define CAPTURE "CAPTURE"

enum output {
	TEXT, /* for a terminal */
	JSON,
	OTHER,
};

/* clang-format off */
#define BOTH_WAYS(command, ...) \
	{ &(command), TEXT, { __VA_ARGS__ } }, { &(command), JSON, { __VA_ARGS__, "--json" } }
/* clang-format on */

static const struct invocation {
	const struct command *command;
	enum output output;
	const char *words[MAX_WORDS];
} invocations[] = {
	BOTH_WAYS(report_command, CAPTURE),
	BOTH_WAYS(report_command, CAPTURE, CAPTURE),
	BOTH_WAYS(report_command, CAPTURE, "--slowest", "3"),
	BOTH_WAYS(report_command, CAPTURE, "--edges"),
	BOTH_WAYS(report_command, CAPTURE, "--by", "thread"),
	BOTH_WAYS(report_command, CAPTURE, "--by", "name"),
	BOTH_WAYS(report_command, CAPTURE, "--by", "returnValue"),
	BOTH_WAYS(report_command, CAPTURE, "--tree"),
	BOTH_WAYS(report_command, CAPTURE, "--iterations", "--deadline", "5us"),
	BOTH_WAYS(report_command, CAPTURE, "--iteration", "1"),
	BOTH_WAYS(report_command, CAPTURE, "--stacks", "--inlined"),
	BOTH_WAYS(report_command, CAPTURE, "--within", "turn", "--slower-than", "1us"),
	BOTH_WAYS(report_command, CAPTURE, "--states"),
	BOTH_WAYS(diff_command, "--base", CAPTURE, "--new", CAPTURE),
	{ &export_command, JSON, { CAPTURE, "--format", "trace" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "csv" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "states-csv" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "html" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "pprof" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "folded" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "callgrind" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "pprof", "--profile", "calls" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "folded", "--profile", "calls" } },
	{ &export_command, OTHER, { CAPTURE, "--format", "callgrind", "--profile", "calls" } },
};

/* Messages go by the stream, which leaves the descriptor to the sanitizers. */
static int run_into(const struct invocation *invocation, int output, FILE *messages)
{
	char *argv[MAX_WORDS + 2] = { (char *)invocation->command->name };
	auto_close int usual_output = dup(STDOUT_FILENO);
	FILE *usual_messages = stderr;
	int argc = 1, status;

	for (const char *const *word = invocation->words; *word; word++)
		argv[argc++] = (char *)(strcmp(*word, CAPTURE) ? *word : scratch_folder());
	require(!fflush(stdout) && dup2(output, STDOUT_FILENO) >= 0);
	stderr = messages;
	status = invocation->command->run(argc, argv);
	stderr = usual_messages;
	require(!fflush(stdout) && dup2(usual_output, STDOUT_FILENO) >= 0);
	return status;
}

static bool has_control_codes(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)text[i] < ' ' && text[i] != '\n')
			return true;
	return false;
}

static void check_output(int fd, enum output kind)
{
	size_t size = lseek(fd, 0, SEEK_END);
	auto_free char *text = malloc(size ?: 1);

	require(text && pread(fd, text, size, 0) == (ssize_t)size);
	if (kind == TEXT)
		require(!has_control_codes(text, size));
	if (kind == JSON) {
		json_auto_t *value =
			json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

		require(value);
	}
}

static void run(const struct invocation *invocation)
{
	auto_close int output = memfd_create("output", MFD_CLOEXEC);
	auto_free char *said = NULL;
	size_t said_bytes = 0;
	FILE *messages = open_memstream(&said, &said_bytes);
	int status;

	require(output >= 0 && messages);
	status = run_into(invocation, output, messages);
	fclose(messages);
	require(status >= EXIT_DONE && status <= EXIT_REGRESSION);
	require(!has_control_codes(said, said_bytes));
	if (status == EXIT_DONE)
		check_output(output, invocation->output);
	else
		require(status == EXIT_REGRESSION || said_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	packed_capture_unpack(data, size);
	for (size_t i = 0; i < ARRAY_SIZE(invocations); i++)
		if (data[0] == '=' || data[0] % ARRAY_SIZE(invocations) == i)
			run(&invocations[i]);
	return 0;
}
