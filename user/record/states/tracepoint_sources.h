/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/tracepoint.h"
#include "record/session/session.h"

/*
 * Reads the format of each of the session's tracepoints, compiles its expressions into `planned`,
 * which has room for all, and attaches them. Call it before any function is added.
 */
int tracepoint_sources_open(struct session *session, struct planned_tracepoint *planned,
			    descriptor_list *links, struct error *err);
