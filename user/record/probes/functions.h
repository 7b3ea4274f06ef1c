/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

#define TROUBLE_NO_BREAKPOINT \
	"not traced: its breakpoint did not appear in the process. That happens when overlayfs has copied the file up (after a write, chmod or touch) since it was mapped, and then a restart helps; or when the program has copied its own code, as to huge pages"

/* The strongest ground on which a function had the uretprobe that it has lost. */
enum revocation {
	REVOKED_NOTHING,
	REVOKED_EVIDENCE,
	REVOKED_PROOF,
};

/*
 * Queues again the functions whose uretprobe the plan has revoked; with a proven one, all that had
 * a uretprobe. Returns an enum revocation, or a negative errno.
 */
int functions_requeue_revoked(struct session *session, struct error *err);

/* The same, and adds the plan's new functions to the recording and the arming queue. */
int functions_update(struct session *session, struct error *err);

/* Names the matches not named yet that cannot be probed. Once armed, functions_update() does. */
void functions_announce_skipped(struct session *session);

/*
 * Warns, once for each function, that its probes do not work. `trouble` must outlive the session.
 */
void functions_note_trouble(struct session *session, size_t function, const char *trouble);
