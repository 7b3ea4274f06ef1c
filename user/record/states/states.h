/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/recorder.h"

/* Turns the marks of each --state into stays. An object is a key, within its process if it has one.
 */
extern const struct recorder states_recorder;

/* Notes the marks that a new function makes. Returns 0 or -ENOMEM. */
int states_take_in_function(struct session *session, size_t function);

void states_add_mark(struct session *session, const struct call_record *mark,
		     const struct values *values);

/* The process has exited or exec'd, and its objects with it. */
void states_end_process(struct session *session, pid_t pid, int64_t end_ns);
