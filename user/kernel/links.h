/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "kernel/features.h"
#include "kernel/tracer.h"

typedef VEC(int) descriptor_list;

enum probe_job {
	JOB_URETPROBE,
	JOB_SITE,
	JOB_LOADER,
	JOB_BRANCH,
};

/* Probes in one file that run one program. They are placed in this order. */
struct probe_set {
	enum probe_job job;
	int file; /* a descriptor, borrowed */
	VEC(uint64_t) offsets;
	VEC(uint64_t) cookies;
};

int probe_set_add(struct probe_set *set, uint64_t offset, uint64_t cookie);
void probe_set_free(struct probe_set *set);

/*
 * Places the probes for process `pid`, or for every process if it is 0. Perf events take any live
 * thread of the process instead. The links are appended to `links`, even after a failure, and the
 * probes last until those are closed. Fails with -ESRCH if the process is gone, and with -ENOTSUP
 * if the kernel refuses an instruction.
 */
int links_attach(struct tracer *tracer, enum link_kind kind, pid_t pid, const struct probe_set *set,
		 descriptor_list *links, struct error *err);
