// SPDX-License-Identifier: MIT
#include "kernel/uprobes.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "kernel/perf_events.h"

#define MULTI_AT_RETURN 1
#define PERF_CONFIG_AT_RETURN 1

/* The link_create member of union bpf_attr, as Linux 6.6 lays it out for uprobe_multi. */
struct multi_link_attributes {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t reference_counter_offsets;
	uint64_t cookies;
	uint32_t count;
	uint32_t flags;
	uint32_t pid;
	uint32_t padding;
};

int uprobes_link_many(const struct uprobe_request *request, int attach_type)
{
	struct multi_link_attributes attributes = {
		.program = request->program,
		.attach_type = attach_type,
		.path = (uintptr_t)request->path,
		.offsets = (uintptr_t)request->offsets,
		.cookies = (uintptr_t)request->cookies,
		.count = request->count,
		.flags = request->at_return ? MULTI_AT_RETURN : 0,
		.pid = request->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : link;
}

int uprobes_perf_type(void)
{
	auto_fclose FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	int type;

	return file && fscanf(file, "%d", &type) == 1 ? type : -ENOENT;
}

int uprobes_link_one(const struct uprobe_request *request, size_t index)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = request->cookies[index]);
	struct perf_event_attr attributes = {
		.config = request->at_return ? PERF_CONFIG_AT_RETURN : 0,
		.uprobe_path = (uintptr_t)request->path,
		.probe_offset = request->offsets[index],
	};
	int type = uprobes_perf_type();
	auto_close int event = -1;

	if (type < 0)
		return type;
	attributes.type = type;
	/* The program runs on every CPU and thread, whichever the event itself is bound to. */
	event = perf_event_open(&attributes, request->pid ?: -1, request->pid ? -1 : 0, -1);
	if (event < 0)
		return event;
	return bpf_link_create(request->program, event, BPF_PERF_EVENT, &options);
}
