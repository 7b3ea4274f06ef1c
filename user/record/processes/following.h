/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Keeps the probes right while traced processes fork, exec, load libraries and lose threads. */

/* Handles what the kernel side has announced. */
int following_handle_events(struct session *session, struct error *err);

/* Once disarmed: accounts for the changes not yet handled, and never holds the command again. */
void following_stop(struct session *session);

/*
 * Returns with the command stopped before its first instruction of its own, and its code planned.
 */
int following_await_command(struct session *session, bool *is_held, struct error *err);
