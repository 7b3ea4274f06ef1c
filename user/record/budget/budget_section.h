/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Stores when each function was armed, and the calls that its pauses hid. */
int budget_save(struct session *session, struct error *err);
