/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "kernel/links.h"

/*
 * Closes links in the background, several at once. Each close waits for kernel grace periods: tens
 * of milliseconds in which nobody would be draining the ring buffers.
 */
struct closer;

struct closer *closer_create(void);

/* For when there will be hundreds of links. Only the thread that submits may call it. */
void closer_widen(struct closer *closer, int most_workers);

/* Takes the descriptors and empties the list. Links placed later are closed first. */
void closer_submit(struct closer *closer, descriptor_list *links);

bool closer_is_idle(struct closer *closer);
void closer_wait(struct closer *closer);

/* Waits, too. */
void closer_free(struct closer *closer);
