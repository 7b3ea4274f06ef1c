/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Moves the calls that ended by `until_ns` from the kernel's buffers into the recording. */
void consumer_drain(struct session *session, uint64_t until_ns);

/* Adds a row that the user side has made up itself. Its samples, if any, are unread. */
void consumer_add(struct session *session, const struct call_record *record);

/* `name` need not end in a NUL. */
void consumer_name_thread(struct session *session, pid_t tid, const char name[TASK_NAME_BYTES]);
