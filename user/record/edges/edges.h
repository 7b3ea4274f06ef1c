/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "arch/arch.h"
#include "capture/edge_format.h"
#include "capture/recording.h"

/*
 * What a source of branches feeds. An edge is a branch that was taken; one that falls through only
 * counts at its site. All of it is bounded, and nothing fails: what finds no room is counted.
 */
struct edges;

/* A file's number, from branch_source.h, and an address as objdump shows it. */
struct code_point {
	uint64_t address;
	uint32_t file;
};

/* Results that are not numbers of an edge or a site. They may be passed on like any other. */
#define EDGE_NO_ROOM UINT32_MAX
#define EDGE_IGNORED (UINT32_MAX - 1)
#define NO_SITE UINT32_MAX

/* BRANCH_OTHER for what is no branch. */
enum branch_kind branch_kind_of(const struct instruction *instruction);

/* Finds or adds a branch instruction. `target` is in the same file, or 0 if it is not direct. */
uint32_t edges_site(struct edges *edges, struct code_point at, enum branch_kind kind,
		    uint64_t target);
void edges_count_site(struct edges *edges, uint32_t site, uint64_t taken, uint64_t not_taken);

/* Its edges may be missing. `reason` is copied. */
void edges_mark_unknown(struct edges *edges, uint32_t site, const char *reason);

/*
 * The edge's id, which never changes and so may be cached. The first call gives it out and prints
 * --new-edges, so ask only when the branch is taken.
 */
uint32_t edges_id(struct edges *edges, struct code_point from, struct code_point to,
		  enum branch_kind kind, int64_t time_ns);

/* Counts one taking of the edge. A thread's times must not fall. */
void edges_take(struct edges *edges, pid_t tid, uint32_t id, int64_t time_ns);

/*
 * Gives a row the edges that its thread has taken at or after its start. Call it once the call's
 * last branch has been fed and before the thread's next. `function` is as in the recording, and
 * `flags`, of enum path_flag, are added to those that are known here.
 */
void edges_end_call(struct edges *edges, size_t function, const struct row *row, uint32_t flags);

/*
 * `count` branches of any threads were lost, or 0 if an unknown number went unwatched. Calls that
 * end from now on get PATH_HAS_GAP if they began by `until_ns`.
 */
void edges_note_loss(struct edges *edges, uint64_t count, int64_t until_ns);

/* An interval without branches. `tid` is 0 for all threads; `cause` is a literal. */
void edges_note_gap(struct edges *edges, pid_t tid, int64_t start_ns, int64_t end_ns,
		    const char *cause);
