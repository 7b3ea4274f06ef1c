/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Process and thread ids as a given pid namespace sees them. */

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The task's id in a pid namespace, or 0 if it has none there. */
static __always_inline __u32 id_in_namespace(struct task_struct *task, __u32 level, __u64 namespace)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, level);

	if (BPF_CORE_READ(pid, level) < level || (__u64)BPF_CORE_READ(upid, ns) != namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}
