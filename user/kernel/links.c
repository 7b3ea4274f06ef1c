// SPDX-License-Identifier: MIT
#include "kernel/links.h"

#include <string.h>
#include <unistd.h>

#include "base/procfs.h"
#include "kernel/uprobes.h"

int probe_set_add(struct probe_set *set, uint64_t offset, uint64_t cookie)
{
	if (vec_reserve(&set->cookies, set->cookies.count + 1) || vec_push(&set->offsets, offset))
		return -ENOMEM;
	return vec_push(&set->cookies, cookie);
}

void probe_set_free(struct probe_set *set)
{
	vec_free(&set->offsets);
	vec_free(&set->cookies);
}

static int explain_failure(int code, enum link_kind kind, struct error *err)
{
	const char *name = link_kind_name(kind);

	switch (-code) {
	case EREFUSED_INSTRUCTION:
	case ENOEXEC:
		return fail(err, -ENOTSUP, "the kernel will not probe one of its instructions");
	case ESRCH:
		return fail(err, code, "the process ended while its probes were being placed");
	case EPERM:
	case EACCES:
		return fail(
			err, code,
			"no privilege to place probes (%s); run as root (sudo), or with the capabilities that 'uprof doctor' names",
			name);
	case EMFILE:
		return fail(
			err, code,
			"out of file descriptors for probes; raise the limit (ulimit -n), or probe fewer functions");
	case EIO:
		return fail(
			err, code,
			"the kernel cannot put probes in files on this file system; run the program from a copy on a local one");
	default:
		return fail(err, code,
			    "cannot place probes (%s): %s; 'uprof doctor' checks the kernel", name,
			    strerror(-code));
	}
}

static int keep_link(int link, enum link_kind kind, descriptor_list *links, struct error *err)
{
	if (link < 0)
		return explain_failure(link, kind, err);
	if (!vec_push(links, link))
		return 0;
	close(link);
	return fail_no_memory(err);
}

static int attach_program(struct tracer *tracer, enum link_kind kind, enum probe_program program,
			  struct uprobe_request request, descriptor_list *links, struct error *err)
{
	int attach_type = program == PROGRAM_SESSION ? ATTACH_UPROBE_SESSION : ATTACH_UPROBE_MULTI;
	int status = 0;

	request.at_return = program == PROGRAM_RETURN;
	request.program = tracer_program(tracer, kind, program, err);
	if (request.program < 0)
		return request.program;
	if (kind != LINK_PERF_EVENT)
		return keep_link(uprobes_link_many(&request, attach_type), kind, links, err);
	for (size_t i = 0; i < request.count && !status; i++)
		status = keep_link(uprobes_link_one(&request, i), kind, links, err);
	return status;
}

int links_attach(struct tracer *tracer, enum link_kind kind, pid_t pid, const struct probe_set *set,
		 descriptor_list *links, struct error *err)
{
	const struct procfs_path path = procfs_descriptor_path(set->file);
	const struct uprobe_request request = {
		.path = path.text,
		.offsets = set->offsets.items,
		.cookies = set->cookies.items,
		.count = set->offsets.count,
		.pid = pid,
	};
	int status;

	if (!request.count)
		return 0;
	if (set->job == JOB_SITE)
		return attach_program(tracer, kind, PROGRAM_SITE, request, links, err);
	if (set->job == JOB_BRANCH)
		return attach_program(tracer, kind, PROGRAM_BRANCH, request, links, err);
	if (set->job == JOB_LOADER)
		return attach_program(tracer, kind, PROGRAM_LOADER, request, links, err);
	if (kind == LINK_UPROBE_SESSION)
		return attach_program(tracer, kind, PROGRAM_SESSION, request, links, err);
	/* Returns first: an entry whose return went unseen would look like a call that raised. */
	status = attach_program(tracer, kind, PROGRAM_RETURN, request, links, err);
	return status ? status : attach_program(tracer, kind, PROGRAM_ENTRY, request, links, err);
}
