/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Looks for the changes in traced processes that nothing announces. Call it on every tick. */
int upkeep_run(struct session *session, struct error *err);
