/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Looks for the changes in traced processes that nothing announces. Call it on every tick. */
int upkeep_run(struct session *session, struct error *err);

/* Cleans the target's untraced children, if it has forked and that was not just done. */
void upkeep_clean_children(struct session *session);
