/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * The names of one program's generated code, from its perf map and its jitdump file. Times are on
 * our CLOCK_MONOTONIC. Trouble with either file costs only names: see jit_names_problem().
 */
struct jit_names;

struct jit_symbol {
	const char *name; /* any bytes; lives as long as its jit_names */
	uint64_t start;
	uint64_t size;
};

/*
 * Call it while the process lives, and anew after an exec; its files stay readable once it has
 * gone. Names take their memory from `*room_bytes`, which processes may share, and give it back
 * when freed. Returns NULL without memory.
 */
struct jit_names *jit_names_open(pid_t pid, size_t *room_bytes);
void jit_names_free(struct jit_names *names);

/*
 * Reads a few megabytes at most of what has been written since, and returns true if more is
 * waiting. A perf map has no times, so reuse of its addresses is dated by these calls.
 */
bool jit_names_update(struct jit_names *names);

/*
 * The answer for a later time may still change. Node buffers its dump, so this can lag by any
 * amount: let samples wait for it while there is room, and ask again at the end for the unnamed.
 */
int64_t jit_names_settled_ns(const struct jit_names *names);

/* The code that was at `address` at that time. */
bool jit_names_find(const struct jit_names *names, uint64_t address, int64_t time_ns,
		    struct jit_symbol *symbol);

/*
 * A warning with its remedy, or NULL. `has_unnamed` says that some of its generated code got no
 * name, without which a missing file is no problem. The text lasts until the next call.
 */
const char *jit_names_problem(struct jit_names *names, bool has_unnamed);
