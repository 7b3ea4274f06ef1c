/* SPDX-License-Identifier: MIT */
#pragma once

/* The state of one live capture, which all the folders of record/ share. It owns what it holds. */

#include "base/intmap.h"
#include "base/vec.h"
#include "capture/writer.h"
#include "kernel/closer.h"
#include "kernel/features.h"
#include "kernel/links.h"
#include "kernel/tables.h"
#include "kernel/tracer.h"
#include "record/session/calibration.h"
#include "record/session/options.h"
#include "record/session/values.h"
#include "record/target/launch.h"
#include "record/target/signals.h"

struct session;

typedef VEC(size_t) function_list;

struct traced_function {
	enum return_method method; /* as last queued for arming */
	uint32_t evidence_round;   /* as in union uretprobe_cookie */
	uint32_t column_count;
	uint32_t group; /* under a budget, of the functions that are paused together; else 0 */
	uint16_t misses_mark_if; /* as in struct function_program */
	bool has_group;
	bool is_withheld; /* it gets no probes, as another uprof's would make them harmful */
	uint64_t open_calls;
	uint64_t abandoned_calls_filtered; /* the kernel side counts the others */
	uint64_t rows_by_trap[EXIT_TRAP_COUNT];
	size_t queue_position; /* its latest */
	const char *trouble;   /* why its probes do not work, or NULL */
};

/* Probes of one kind in one file, placed for one process. */
struct attachment {
	struct probe_set set;
	size_t file;
	bool serves_uretprobes; /* it holds them, or the companions of functions that have them */
	bool on_evidence;
	enum link_kind kind;
	pid_t anchor_id;
	descriptor_list links;
	/* Under a budget, the governor holds the links in this name, and may close them. */
	uint64_t holder;
	uint32_t group;
};

/* Further probes that come and go with those of some functions, in any files. */
struct companion {
	size_t file;
	struct probe_set set;
};

typedef VEC(struct companion) companion_list;

struct companion_hooks {
	/* For each batch of functions that is armed in a process. The sets become the caller's. */
	int (*build)(struct session *session, pid_t pid, const size_t *functions, size_t count,
		     companion_list *companions, struct error *err);
	/* The kernel will not place the probe with this cookie. The others are placed. */
	void (*note_refusal)(struct session *session, uint64_t cookie);
};

struct traced_process {
	pid_t pid; /* 0 stands for every user of a file */
	VEC(struct attachment) attachments;
	size_t queue_position; /* in the session's arming queue; what is before it is attached */
	struct process_verdict verdict;
	int64_t blind_since_ns; /* or 0 */
	int64_t blind_from_ns;	/* its latest blind interval that has ended */
	int64_t blind_until_ns;
	int64_t earlier_blind_until_ns; /* the end of the one before */
	const char *blind_cause;
	int64_t extended_ns;	/* when it last got probes for code found in another process */
	int64_t checked_ns;	/* when it was last seen to need nothing */
	int64_t linked_ns;	/* when the thread that its links hang on was chosen, or 0 */
	int64_t anchor_seen_ns; /* when that thread was last known to live */
	bool anchor_has_exited;
	bool main_thread_gone;
	bool awaits_exec; /* after vfork, perf events would fire for it and for its parent */
	bool is_mapped_as_planned; /* the plan has read its present mappings */
	bool has_dead_probes;	   /* for good, so it stays blind */
	/* The rest describe the program that it runs now. */
	bool knows_loader;
	bool has_interpreter;
	bool has_hook;
	struct loader_hook hook;
	bool has_seccomp_filter;
};

/* What the session shows other runs of uprof. */
struct overlaps {
	uint32_t target; /* stands for the one process that is traced, or 0 */
	size_t claims;
};

/*
 * How the folders below reach the recorders above them. Each recorder sets its own as it opens, and
 * the rest stay NULL. `function` is numbered as in the recording.
 */
struct session_hooks {
	/* Branches. */
	const struct companion_hooks *companions;
	void (*take_row)(struct session *session, size_t function, const struct row *row);
	void (*take_branch)(struct session *session, const struct record_head *head);
	/* States. */
	void (*take_state_mark)(struct session *session, const struct call_record *mark,
				const struct values *values);
	/* Snapshots, which always set theirs. */
	void (*take_slow_row)(struct session *session, size_t function, const struct row *row);
	void (*take_snapshot)(struct session *session, int64_t moment_ns);
	/* Set for every session: saves the recorders, closes the books and writes the capture. */
	int (*write_capture)(struct session *session, struct error *err);
};

struct session {
	const struct record_options *options; /* borrowed */
	struct kernel_features features;
	enum link_kind link_kind;
	struct plan *plan;
	struct tracer *tracer;
	struct closer *closer;
	struct recording *recording;
	struct capture_output *output;
	struct signals signals;
	struct launch launch;
	struct calibration calibration;

	uint32_t function_capacity;
	VEC(struct traced_function) functions; /* numbered as in the plan */
	/* Functions in the order they became due; one whose method changed comes again. */
	VEC(size_t) arming_queue;
	int64_t revoked_ns;		      /* when uretprobes on evidence were last given up */
	const struct sampling *last_sampling; /* whose operations were stored last */
	size_t operations_stored;
	struct spans *spans;
	size_t span_count;
	staged_strings staged_strings;
	size_t skipped_announced;
	size_t warnings_announced;
	struct overlaps overlaps;

	VEC(struct traced_process *) processes;
	uint32_t link_tags; /* given out so far */
	pid_t target_pid;
	char program[64];
	bool target_has_ended;
	bool was_ever_blind;
	bool saw_untraced_children;
	bool children_need_cleaning;
	int64_t cleaned_ns;
	uint64_t lost_events_handled;
	int64_t events_whole_ns; /* none had been lost unhandled by then */

	struct session_hooks hooks;
	/* The states of the recorders; NULL for one that is not wanted. */
	struct budget *budget;
	struct cost_warning *cost_warning;
	struct branches *branches;
	struct sampler *sampler;
	struct address_spaces *address_spaces;
	struct bts *bts;
	struct branch_probes *branch_probes;
	struct overwrites *overwrites;
	struct snapshots *snapshots;
	struct states *states;
	bool has_closed_recorders;

	bool snapshot_is_due;
	/* Set only in the forked writer of a snapshot. */
	bool is_snapshot;
	const struct call_counts *snapshot_counts; /* stand in for the kernel's */

	bool is_armed;
	int64_t started_ns;
	int64_t started_realtime_ns;
	int64_t finished_ns;
	int64_t latest_ns; /* of any time in the recording */
	uint64_t rows;
	int stop_signal;
	const char *overwritten; /* a probed file whose writer ends the capture, or NULL */
	size_t links_detaching;
};

/* In the recording the spans come first, as functions may be added at any time. */
static inline size_t recorded_index(const struct session *session, size_t function)
{
	return session->span_count + function;
}

/* For each time that goes into the recording, which must not end before it. */
static inline void session_note_time(struct session *session, int64_t time_ns)
{
	if (time_ns > session->latest_ns)
		session->latest_ns = time_ns;
}

/* For each row that is added. `function` is numbered as in the recording. */
static inline void session_note_if_slow(struct session *session, size_t function,
					const struct row *row)
{
	int64_t limit_ns = session->options->snapshots.slower_than_ns;

	if (limit_ns && row_wall_ns(row) > limit_ns)
		session->hooks.take_slow_row(session, function, row);
}

/* Or NULL. */
struct traced_process *session_find_process(const struct session *session, pid_t pid);

/* Whether a hit in that process may have gone unseen between the two times. */
bool session_was_blind(const struct session *session, pid_t pid, int64_t from_ns, int64_t until_ns);

/* Fails with -ESRCH once it has exited, after which its pid may be a stranger's. */
int session_check_alive(const struct session *session, const struct traced_process *process,
			struct error *err);

/* Appends what the arming queue has from `*position` on, once each. Returns 0 or -ENOMEM. */
int session_read_queue(const struct session *session, size_t *position, function_list *due);
