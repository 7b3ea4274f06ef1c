/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* All of these work after the main thread has exited, and fail with -ESRCH once all have. */

struct process_traits {
	bool seccomp;	   /* a filter or strict mode, on any thread */
	bool shadow_stack; /* on any thread */
};

int process_read_traits(pid_t pid, struct process_traits *traits, struct error *err);

/* Reads all `size` bytes, or fails; with -EFAULT if they are not mapped. */
int process_read_memory(pid_t pid, uint64_t address, void *buffer, size_t size, struct error *err);

/* Returns an O_PATH descriptor of the process's root directory. */
int process_open_root(pid_t pid, struct error *err);

/* Returns the id of a thread that still has the address space: `pid` itself if possible. */
pid_t process_live_thread(pid_t pid, struct error *err);

/* Describes a failure, with negative errno `code`, to read /proc/PID/`entry`. */
int process_fail(struct error *err, int code, pid_t pid, const char *entry);
