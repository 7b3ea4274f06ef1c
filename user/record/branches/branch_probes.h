/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/branch_events.h"
#include "plan/branch_plan.h"
#include "record/edges/branch_source.h"

/* The source of branches that needs no hardware: uprobes on the branch instructions. */
extern const struct branch_source probes_source;

/* The rest is for the files that make it up. */

#define EDGE_NOT_ASKED (EDGE_IGNORED - 1)

struct watched_branch {
	struct code_point at;
	enum branch_kind kind;
	uint32_t site;
	uint32_t edge; /* of a direct one */
};

struct watched_function {
	bool infers_return; /* its `ret`s have no probes while it has a uretprobe */
	bool has_unknown_site;
	bool runs_others;
	int64_t pause_noted_ns; /* the start of the last that was noted as a gap */
};

struct branch_probes {
	struct branch_plan plan;
	VEC(struct watched_branch) branches; /* these two are numbered as in `plan` */
	VEC(struct watched_function) functions;
	VEC(uint32_t) hit_costs_ns; /* for each probe; 0 where an entry or exit has paid */
	struct intmap probes_at;
	size_t callees_published;
	bool was_refused; /* some probe, by the kernel */
	bool callee_has_unknown_site;
	uint64_t idle_hits_charged[2];
	uint64_t losses_noted;
	struct intmap
		finished_targets; /* for each thread, the last that the kernel could not read */
};

/* branch_hits.c. Takes a RECORD_BRANCH or a RECORD_RETURN. */
void branch_probes_take(struct session *session, const struct record_head *head);
void branch_probes_note_losses(struct session *session);

/* branch_arming.c */
extern const struct companion_hooks branch_companions;

/* branch_probes.c. Plans the functions that are new, as `pid` has them. */
int branch_probes_catch_up(struct session *session, pid_t pid, struct error *err);
void branch_probes_mark_unknown(struct session *session, uint32_t number, const char *reason);
