// SPDX-License-Identifier: MIT
#include "record/snapshots/snapshot_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/json_values.h"
#include "capture/sections.h"
#include "capture/snapshot.h"
#include "record/snapshots/snapshot_books.h"

static bool is_needed_for_writing(int folder, const char *name)
{
	char kind[32] = "";
	struct stat file;

	if (readlinkat(folder, name, kind, sizeof(kind) - 1) > 0 &&
	    text_starts_with(kind, "anon_inode:"))
		return !strcmp(kind, "anon_inode:bpf-map");
	return !fstatat(folder, name, &file, 0) && (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

/* A link or perf event held here would keep its probe in the target after the parent closed it. */
static int drop_descriptors(void)
{
	auto_closedir DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (!folder)
		return -errno;
	while ((entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && !is_needed_for_writing(dirfd(folder), entry->d_name))
			close(fd);
	}
	return 0;
}

/* Rings that change during the write are held twice. If that is too much, this copy should go. */
static void volunteer_for_oom_killer(void)
{
	auto_fclose FILE *file = fopen("/proc/self/oom_score_adj", "we");

	if (file)
		fputs("1000", file);
}

static const char *label_of(const struct session *session, size_t function)
{
	return recording_function_label(session->recording, function);
}

static json_t *call_json(const struct session *session, const struct snapshot_cause *cause)
{
	const struct json_member members[] = {
		{ "function", json_text(label_of(session, cause->function)) },
		{ "pid", json_exact(cause->call.pid) },
		{ "nativeTid", json_exact(cause->call.tid) },
		{ "startMonoNs", json_exact(cause->call.start_ns) },
		{ "endMonoNs", json_exact(cause->call.end_ns) },
	};

	return json_from_members(members);
}

static char *word_reason(const struct session *session, const struct snapshot_cause *cause)
{
	if (cause->is_signal)
		return strdup("SIGUSR1 asked for it");
	return text_format(
		"%s took %s, over --snapshot-on %s", label_of(session, cause->function),
		format_duration((double)row_wall_ns(&cause->call)).text,
		format_duration((double)session->options->snapshots.slower_than_ns).text);
}

static int describe(struct session *session, const struct snapshot_order *order,
		    const struct snapshot_books *books, const char *reason)
{
	const struct snapshot_cause *cause = &order->cause;
	const struct json_member members[] = {
		{ "number", json_exact(order->number) },
		{ "trigger", json_string(cause->is_signal ? "signal" : "slowCall") },
		{ "reason", json_text(reason) },
		{ "call", cause->is_signal ? json_null() : call_json(session, cause) },
		{ "countedMonoNs", json_exact(books->counted_ns) },
		{ "suppressedBefore", json_exact(order->suppressed_before) },
	};

	return recording_set_section(session->recording, SNAPSHOT_SECTION,
				     json_from_members(members), NULL, 0);
}

static int write_snapshot(struct session *session, const struct snapshot_order *order,
			  struct snapshot_books *books, struct error *err)
{
	auto_free char *reason = word_reason(session, &order->cause);
	const struct capture_output *whole = session->output;
	int status = reason ? drop_descriptors() : -ENOMEM;

	volunteer_for_oom_killer();
	status = status ?: snapshot_books_apply(session, books);
	status = status ?: describe(session, order, books, reason);
	if (status)
		return fail(err, status, "%s", strerror(-status));
	status = snapshot_claim(whole, order->number, &session->output, err);
	if (status)
		return status;
	status = session->hooks.write_capture(session, err);
	if (status) {
		capture_output_free(session->output);
		return status;
	}
	if (order->replaces)
		snapshot_remove(whole, order->replaces);
	log_status("snapshot %s: %s", capture_output_path(session->output), reason);
	return 0;
}

pid_t snapshot_writer_start(struct session *session, const struct snapshot_order *order)
{
	auto_cleanup(snapshot_books_free) struct snapshot_books books = { 0 };
	int status = snapshot_books_read(session, order->moment_ns, &books);
	struct error err;
	pid_t child;

	if (status)
		return status;
	child = fork();
	if (child)
		return child < 0 ? -errno : child;
	if (!write_snapshot(session, order, &books, &err))
		_exit(EXIT_SUCCESS);
	log_warning("a snapshot failed, and the trace goes on: %s", err.message);
	_exit(EXIT_FAILURE);
}
