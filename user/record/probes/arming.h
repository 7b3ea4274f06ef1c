/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/probes/functions.h"
#include "record/session/session.h"

/* Keeps a process's probes in line with the arming queue. These fail with -ESRCH if it is gone. */

/* Attaches what was queued since last time. Returns 1 if there was anything, else 0. */
int arming_catch_up(struct session *session, struct traced_process *process, struct error *err);

/*
 * Probes the hook of the process's loader, unless that is done. Returns 1 if its library loads
 * will be announced, else 0.
 */
int arming_hook_loader(struct session *session, struct traced_process *process, struct error *err);

/* Replaces all its links, for when the thread that they hang on is gone. */
int arming_relink(struct session *session, struct traced_process *process, struct error *err);

/* Under a budget: places again the probes of a group that was paused. */
int arming_restore(struct session *session, struct traced_process *process, uint32_t group,
		   struct error *err);

/* Takes back from the budget's governor the links that it has not closed. */
void arming_reclaim_links(struct session *session, struct traced_process *process);

/* Reads a breakpoint back. False only if one is known to be missing. */
bool arming_is_in_place(const struct session *session, const struct traced_process *process);

void arming_detach_revoked(struct session *session, struct traced_process *process,
			   enum revocation revocation);
void arming_detach_all(struct session *session, struct traced_process *process);
