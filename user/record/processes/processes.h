/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* The traced processes, and the intervals in which calls in one of them could go unseen. */

/* NULL without memory. */
struct traced_process *processes_add(struct session *session, pid_t pid);

/* Detaches from it, ends its blind interval at `end_ns`, and frees it. */
void processes_remove(struct session *session, struct traced_process *process, int64_t end_ns);

/* An interval that is already open keeps its start and cause. `cause` must be a literal. */
void process_go_blind(struct traced_process *process, int64_t since_ns, const char *cause);
void process_regain_sight(struct session *session, struct traced_process *process, int64_t now_ns);

/*
 * Plans what the process has mapped and arms all that is new, in every process. Calls may have
 * been missed from `changed_ns` on, or not at all if that is 0.
 */
int process_take_in_code(struct session *session, struct traced_process *process,
			 int64_t changed_ns, const char *cause, struct error *err);

/* Before a forked process is armed: takes from the others the uretprobes that it must not get. */
int processes_prepare_for_child(struct session *session, const struct traced_process *child,
				struct error *err);

/* Replaces its links, blind from `since_ns` on unless that is 0. */
int process_relink(struct session *session, struct traced_process *process, int64_t since_ns,
		   const char *cause, struct error *err);

/* At an exit or an exec: ends the stays and the suspended calls of the program that it ran. */
void processes_end_program(struct session *session, pid_t pid, int64_t time_ns);

/* Ends its program, removes it, and notes whether that was the end of the target. */
void processes_note_exit(struct session *session, pid_t pid, int64_t time_ns);

/*
 * Trouble with one process costs that process, as a warning and a blind interval, and not the
 * capture. Returns `status` only if it is fatal, else 0.
 */
int processes_contain_failure(struct session *session, pid_t pid, int status,
			      const struct error *err);
