/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* Turns the marks of each --state into stays. An object is a key, within its process if any. */
extern const struct recorder states_recorder;

/* Notes the marks that a new function makes. Returns 0 or -ENOMEM. */
int states_take_in_function(struct session *session, size_t function);

/* The process has exited or exec'd, and its objects with it. Drain its marks first. */
void states_end_process(struct session *session, pid_t pid, int64_t end_ns);
