/* SPDX-License-Identifier: MIT */
#pragma once

#include "watch/folder.h"
#include "watch/messages.h"

/*
 * Removes the oldest captures of this program that this watcher wrote, or one that is gone, until
 * both limits hold (0 is none). The newest stays, as does any on which someone holds flock(2).
 * No window may be open.
 */
void prune(struct folder *folder, uint64_t keep, uint64_t keep_bytes, struct messages *messages);

/* Removes what there is of the latest window's capture, if it was not finished. */
void prune_lost_window(struct folder *folder);
