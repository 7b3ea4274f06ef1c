/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/*
 * Turns the sites of functions that share a file and a method into probes, and tells the kernel
 * side what it must know of their indirect jumps. `link_tag` is for perf events, else 0.
 */
int probes_build(struct session *session, const size_t *functions, size_t count, uint32_t link_tag,
		 struct probe_set *set, struct error *err);
