/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/*
 * Takes the breakpoints out of the target's untraced children, which inherited them, if it has
 * forked and that was not just done.
 */
void children_clean(struct session *session);
