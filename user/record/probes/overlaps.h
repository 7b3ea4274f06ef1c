/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/*
 * A uretprobe also acts in any other process in which its function is probed, by whatever tracer.
 * So each uprof shows the others which functions it gives exit sites, and which a uretprobe that is
 * not safe in every process. The later of two that overlap gives way. See docs/returns.md.
 */

/* For `session->overlaps.target`, before the plan is made. */
uint32_t overlaps_name_target(const struct record_options *options);

/* For the plan: whether another uprof has exit sites on this function. `session` is a session. */
bool overlaps_has_sites(const void *session, int fd, uint64_t address);

/* Before a function's probes are placed. Returns NULL, or a literal on why they must not be. */
const char *overlaps_claim(struct session *session, size_t function);

/* After the last probe is gone. */
void overlaps_release(struct session *session);
