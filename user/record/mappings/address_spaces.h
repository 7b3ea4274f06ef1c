/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/mappings/code_regions.h"
#include "record/session/recorder.h"

/*
 * What code each process had where, and when. It answers for the last few seconds, even about a
 * process that has since ended or exec'd. Times are on CLOCK_MONOTONIC.
 */
struct address_spaces;

/* What one process ran from its fork or exec to its next exec or its end. */
struct address_space;

/* Sets session->address_spaces unless it is set. Call it in a recorder's `open`. */
int address_spaces_open(struct session *session, struct error *err);

/* NULL if nothing is known. The result lasts until the recorders next run. */
const struct address_space *address_spaces_at(struct address_spaces *spaces, pid_t pid,
					      int64_t time_ns);

/* `space` may be NULL. */
struct code_place address_space_find(const struct address_space *space, int64_t time_ns,
				     uint64_t address);

/* When it last mapped code, up to `time_ns`: answers about it hold while this stays the same. */
int64_t address_space_mapped_ns(const struct address_space *space, int64_t time_ns);

/* Never 0, and never given twice in a session: it changes at an exec, and if a pid is reused. */
uint64_t address_space_id(const struct address_space *space);

/* Whether it has mapped this file, or a copy with its build-id. `space` may be NULL. */
bool address_space_has(const struct address_space *space, const struct object *object);

/* Whether the kernel has dropped news of mappings, which were then read again from /proc. */
bool address_spaces_had_gap(const struct address_spaces *spaces);

static inline struct code_place address_spaces_find(struct address_spaces *spaces, pid_t pid,
						    int64_t time_ns, uint64_t address)
{
	return address_space_find(address_spaces_at(spaces, pid, time_ns), time_ns, address);
}

/* Does nothing until address_spaces_open() is called. It comes last among the recorders. */
extern const struct recorder address_spaces_recorder;
