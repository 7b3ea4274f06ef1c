/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"
#include "symbols/mappings.h"

/* The process that generates code, and the safe way to the files in which it names that code. */
struct jit_owner {
	pid_t pid;
	pid_t own_pid; /* in its own namespace, which is the one in the files' names */
	uid_t user;
	uint64_t start_ticks;
	int64_t clock_lead_ns; /* its CLOCK_MONOTONIC less ours */
	const char *remedy;    /* how its runtime is made to write names */
	int root;
	int tmp; /* a container's /tmp is unmounted from its root when it ends */
};

/* Free it after a failure too. */
int jit_owner_open(struct jit_owner *owner, pid_t pid, struct error *err);
void jit_owner_free(struct jit_owner *owner);

/*
 * Each returns a descriptor and fills `path`. They fail with -ENOENT if there is no such file, and
 * otherwise with the reason for refusing it.
 */
int jit_owner_open_map(const struct jit_owner *owner, char *path, size_t size, struct error *err);
int jit_owner_open_dump(const struct jit_owner *owner, char *path, size_t size, struct error *err);
