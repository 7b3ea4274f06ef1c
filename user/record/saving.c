// SPDX-License-Identifier: MIT
#include "record/saving.h"

#include "record/probes/overwrites.h"
#include "record/recorders.h"
#include "record/rows/books.h"

int saving_write_capture(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	const struct capture_facts facts = {
		.pid = session->target_pid,
		.program = session->program,
		.command_line = options->command_line,
		.comment = options->comment,
		.link_kind = link_kind_name(session->link_kind),
		.slower_than_ns = options->slower_than_ns,
		.started_ns = session->started_ns,
		.finished_ns = session->finished_ns,
		.started_realtime_ns = session->started_realtime_ns,
		.stop_signal = session->stop_signal,
	};
	int status = recorders_save(session, err) ?: books_close(session, err);

	/* The probed files have been read for the last time, and writing may take long. */
	if (!session->is_snapshot)
		overwrites_release_later(session);
	return status ?: capture_write(session->output, session->recording, &facts, err);
}
