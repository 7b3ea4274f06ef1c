/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/*
 * A job that a session does beside making rows. It keeps its state in a field of the session, and
 * is listed in record/recorders.c. Any hook may be NULL. Those that return int give 0 or a negative
 * errno.
 */
struct recorder {
	/* If NULL, it is always wanted. */
	bool (*is_wanted)(const struct record_options *options);
	/* After the tracer is loaded, before any process is probed. */
	int (*open)(struct session *session, struct error *err);
	/* Just before the probes are armed. */
	int (*start)(struct session *session, struct error *err);
	/* Asked once, after `start`: a descriptor that wakes the reader, or -1. */
	int (*descriptor)(const struct session *session);
	/* Each time the reader wakes, at least every 50 ms, after the rows have been drained. */
	int (*run)(struct session *session, int64_t now_ns, struct error *err);
	/* After the probes are disarmed and the last row is drained; processes are still listed. */
	void (*stop)(struct session *session);
	/* Brings the recording up to date. For a snapshot it runs in a forked child, without
	 * `stop`; that has files and BPF maps, but no threads, links or perf events. */
	int (*save)(struct session *session, struct error *err);
	/* Before the tracer is freed, even if `open` failed or was never reached. */
	void (*close)(struct session *session);
};
