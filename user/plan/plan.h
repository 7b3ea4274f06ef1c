/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "plan/request.h"
#include "plan/site.h"
#include "symbols/file.h"

/*
 * A plan turns patterns and files into probe sites, without touching the kernel. It only grows:
 * files and functions keep their index and their address in memory until plan_free().
 */
struct plan;

enum return_policy {
	RETURNS_AUTO,
	RETURNS_PROVEN,
	RETURNS_URETPROBE,
	RETURNS_SITES,
};

enum return_method {
	METHOD_URETPROBE,
	METHOD_SITES,
};

/* What the code seen so far may do to stacks. It decides how calls are paired, and only rises. */
enum stack_use {
	/*
	 * One stack for each thread, and perhaps a signal stack. Goroutines are told apart anyway.
	 */
	STACKS_PLAIN,
	/*
	 * Coroutines, in a program that also unwinds: a reused frame address means the call raised.
	 */
	STACKS_SWITCHED,
	/* Coroutines that may share a stack by copying it, so that live frames share addresses. */
	STACKS_COPIED,
};

/* What the running kernel does with uretprobes. The caller finds these out. */
struct kernel_traits {
	bool seccomp_blocks_uretprobe;
	bool uretprobe_breaks_shadow_stack;
};

/* Asks whether another tracer has exit sites on a function, which a uretprobe would reach. */
struct other_tracers {
	bool (*has_sites)(const void *context, int fd, uint64_t address); /* or NULL */
	const void *context;
};

struct plan_options {
	const struct probe_request *requests; /* borrowed until plan_free() */
	size_t request_count;
	enum return_policy returns;
	struct kernel_traits kernel;
	struct other_tracers others;
	bool follows;	     /* further processes will get the same probes */
	bool has_children;   /* some of those exist; see plan_add_child() */
	bool times_accesses; /* counters are to see what the first use of a pointer costs */
	bool keeps_returns;  /* exit sites stay on the `ret`, whose own branch is to be seen */
};

struct planned_file {
	const char *path; /* as the target sees it */
	/* The very file that is mapped, even if `path` is now another; the plan's to close. */
	int fd;
	const char *build_id;	     /* hexadecimal, or NULL */
	struct file_version version; /* that was read */
};

struct planned_function {
	const char *label;  /* readable, unique in the plan, and valid as a pattern */
	const char *symbol; /* as in the file */
	size_t file;
	uint64_t address;
	enum return_method method;
	const char *reason; /* for the method */
	/* The uretprobe is safe only for the code seen so far, so later code may revoke it. */
	bool on_evidence;
	bool on_goroutine; /* r14 holds the goroutine at each site, and its stack may move */
	bool fast;	   /* a call pays for no single-step */
	/*
	 * Only entries under METHOD_URETPROBE. An unresolved IFUNC has an entry for each candidate.
	 */
	site_list sites;
	VEC(char *) warnings;
	struct sampling sampling;
};

/* A match that cannot be probed. */
struct skipped_function {
	const char *label;
	size_t file;
	uint64_t address;
	const char *reason;
};

/* The function that a dynamic loader calls around each change to its list of libraries. */
struct loader_hook {
	size_t file;
	uint64_t file_offset;
	bool has_state;
	int64_t state_distance; /* from the hook to r_debug.r_state */
};

/* Fails with -EINVAL for a malformed pattern, or expressions that no function could fit. */
int plan_create(const struct plan_options *options, struct plan **plan, struct error *err);
void plan_free(struct plan *plan);

/*
 * Takes in all that `pid` has mapped now, and the files that patterns name by path. Matches in
 * files not seen before become new functions. Call it again after a library load or an exec, and
 * for each further process: a function that this makes unsafe, even a proven one, changes to
 * METHOD_SITES, or to no sites at all (with a warning) if it has no exits that can be probed. Every
 * `on_evidence` function then does too.
 * Cheap when there is nothing new. Fails with -ESRCH if the process is gone.
 */
int plan_add_process(struct plan *plan, pid_t pid, struct error *err);

/*
 * Call it before a second process is armed. If that may run another program, evidence stops
 * counting for the target's libraries, with the same changes as above.
 */
int plan_add_child(struct plan *plan, struct error *err);

/* Takes in one file, for whichever process may run it, and the files that patterns name by path. */
int plan_add_file(struct plan *plan, const char *path, struct error *err);

/*
 * Fails if a pattern has no function that can be probed, saying why and suggesting near names: with
 * -EINVAL if its expressions fit none of its matches.
 */
int plan_check_patterns(const struct plan *plan, struct error *err);

/* The same, but `libx.so:f` may wait for its library to be loaded, and says so. */
int plan_check_patterns_so_far(const struct plan *plan, struct error *err);

/*
 * Finds the hook in the loader of `pid`, which may have only just exec'd, and adds that file to the
 * plan's files. Returns 1 if found, 0 if there is none. `has_interpreter` is set either way.
 */
int plan_find_loader_hook(struct plan *plan, pid_t pid, struct loader_hook *hook,
			  bool *has_interpreter, struct error *err);

/* Where `pid` has this offset of a planned file mapped as code, at the last plan_add_process(). */
bool plan_runtime_address(const struct plan *plan, pid_t pid, size_t file, uint64_t file_offset,
			  uint64_t *address);

/*
 * Why the function may have got no calls, such as inlining or interposition. The caller frees it.
 */
char *plan_explain_silence(const struct plan *plan, size_t function);

/* NULL, or what the function's rows leave out and its reader should know. */
const char *plan_caveat(const struct planned_function *function);

enum stack_use plan_stack_use(const struct plan *plan);

size_t plan_file_count(const struct plan *plan);
const struct planned_file *plan_file(const struct plan *plan, size_t index);
size_t plan_function_count(const struct plan *plan);
const struct planned_function *plan_function(const struct plan *plan, size_t index);
size_t plan_skipped_count(const struct plan *plan);
const struct skipped_function *plan_skipped(const struct plan *plan, size_t index);

/* The spelling used by --returns, `list` and captures. */
const char *return_method_name(enum return_method method);
const char *return_policy_name(enum return_policy policy);
int parse_return_policy(const char *text, enum return_policy *policy, struct error *err);
