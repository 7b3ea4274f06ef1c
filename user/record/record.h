/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"
#include "record/session/options.h"

/* One live capture: record_start(), record_until_stopped(), record_finish(), record_free(). */
struct session;

/*
 * Returns once every probe is live. `options` is borrowed until record_free(), which is due after a
 * failure too. From here on SIGINT, SIGTERM and SIGHUP only ask for the capture to be finished.
 */
int record_start(const struct record_options *options, struct session **started, struct error *err);

/* Until the duration is over, a signal comes, or the target ends. */
int record_until_stopped(struct session *session, struct error *err);

/* Stops tracing and writes the capture, without waiting for the probes to be detached. */
int record_finish(struct session *session, struct error *err);

/* For a section of the caller's own, until record_finish(). */
struct recording *record_recording(const struct session *session);

const char *record_output_path(const struct session *session);

/* Fails if a pattern that was left to await a match never got one. */
int record_check_patterns(const struct session *session, struct error *err);

/*
 * Waits for the command to end, passing signals on to it, and returns its status as a shell would:
 * 126 or 127 if it could not be run. Returns -1 if uprof did not let it start.
 */
int record_wait_for_command(struct session *session);

void record_free(struct session *session);
