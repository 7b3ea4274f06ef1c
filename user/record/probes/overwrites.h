/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/*
 * A probe belongs to an inode and an offset, so it would corrupt whatever is written over its file.
 * A lease on each probed file holds a writer back, and the capture ends to let it go on. Where no
 * lease is to be had, the capture ends once the write has begun. SIGIO wakes the reader for both.
 */

extern const struct recorder overwrites_recorder;

/* Fails with -ETXTBSY if someone has it open for writing. Any other trouble is left to others. */
int overwrites_check_no_writer(const char *path, struct error *err);

/* Before each probe in one of the plan's files. Fails with -ETXTBSY if the plan no longer holds. */
int overwrites_guard(struct session *session, size_t file, struct error *err);

/* Once every link is with a closer: lets writers in when the last is closed, without waiting. */
void overwrites_release_later(struct session *session);

/* Before the closers are freed. */
void overwrites_await_release(struct session *session);

/* After the last probe is gone. */
void overwrites_free(struct session *session);
