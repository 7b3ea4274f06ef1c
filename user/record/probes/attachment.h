/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* The links of one set of probes in one process. Under a budget, the governor holds them. */

/* What the links of one process hang on. */
struct anchor {
	enum link_kind kind;
	pid_t id;
};

/* Fails with -ESRCH if the process is gone. */
int anchor_choose(struct session *session, struct traced_process *process, struct anchor *anchor,
		  struct error *err);

/* An empty one, in the function's file, that is paused and revoked with it. */
struct attachment attachment_for(struct session *session, size_t function);

/* Its links are closed in the background. */
void attachment_free(struct session *session, struct attachment *attachment);

/*
 * Places the probes, and gives the attachment to the process or else frees it. Fails with -ENOTSUP
 * if the kernel refuses an instruction.
 */
int attachment_add(struct session *session, struct traced_process *process,
		   struct attachment *attachment, struct anchor anchor, struct error *err);

/* Places the probes of one that has no links, unless the governor wants them out. */
int attachment_place(struct session *session, struct attachment *attachment, struct error *err);

/* Takes back from the governor the links that it has not closed. */
void attachment_reclaim_links(struct session *session, struct attachment *attachment);

bool attachment_is_paused(const struct session *session, const struct attachment *attachment);

/* Reads its first breakpoint back. False only if that is known to be missing. */
bool attachment_has_breakpoint(const struct session *session, const struct traced_process *process,
			       const struct attachment *attachment);
