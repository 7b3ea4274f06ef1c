/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Takes in a process that was running before uprof, with its descendants if those are followed. */
int adoption_adopt(struct session *session, pid_t pid, struct error *err);
