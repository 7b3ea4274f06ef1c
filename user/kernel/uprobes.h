/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The system calls that put a BPF program on uprobes. Each returns a link or a negative errno. */

/* Newer than the oldest libbpf and kernel headers that we build with. */
#define ATTACH_UPROBE_MULTI 48
#define ATTACH_UPROBE_SESSION 57
/* The kernel's own ENOTSUPP, for an instruction that it will not probe. */
#define EREFUSED_INSTRUCTION 524

struct uprobe_request {
	int program;
	const char *path;
	const uint64_t *offsets;
	const uint64_t *cookies;
	size_t count;
	pid_t pid; /* 0 for every process; for a perf event, any live thread */
	bool at_return;
};

/* The probes are placed in the order given. */
int uprobes_link_many(const struct uprobe_request *request, int attach_type);
int uprobes_link_one(const struct uprobe_request *request, size_t index);

/* The perf event type of uprobes, or a negative errno. */
int uprobes_perf_type(void);
