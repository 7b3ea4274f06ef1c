// SPDX-License-Identifier: MIT
#include "kernel/tracepoints.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/text.h"
#include "kernel/perf_events.h"
#include "kernel/tracer_private.h"

/* The older place, under debugfs, is left alone: looking at it mounts tracefs there. */
#define USUAL_EVENTS "/sys/kernel/tracing/events"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static int open_detached_events(void)
{
	auto_close int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	auto_close int root = -1;

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, "events", FOLDER_FLAGS);
}

int tracepoints_open_events(struct error *err)
{
	int events = open(USUAL_EVENTS, FOLDER_FLAGS);

	if (events < 0)
		events = open_detached_events();
	if (events >= 0)
		return events;
	if (errno == ENODEV || errno == ENOENT)
		return fail(
			err, -ENOTSUP,
			"this kernel has no tracepoints (CONFIG_EVENT_TRACING); use a function as the source");
	return fail(
		err, -errno,
		"cannot read the tracepoints' formats: %s; run with CAP_SYS_ADMIN, or mount tracefs at /sys/kernel/tracing where this user can read it",
		strerror(errno));
}

char *tracepoint_read_format(int events, const char *name)
{
	auto_free char *path = text_format("%s/format", name);
	auto_fclose FILE *file = NULL;
	auto_free char *text = NULL;
	auto_close int fd = -1;
	size_t room = 0;

	if (!path)
		return NULL;
	*strchrnul(path, ':') = '/';
	fd = openat(events, path, O_RDONLY | O_CLOEXEC);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		return NULL;
	take_descriptor(&fd);
	return getdelim(&text, &room, '\0', file) > 0 ? take_pointer(text) : NULL;
}

static const char *next_subfolder(DIR *folder)
{
	const struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			return entry->d_name;
	return NULL;
}

void tracepoints_visit(int events, void (*visit)(void *context, const char *name), void *context)
{
	auto_closedir DIR *categories = listing_open(events, ".");

	for (const char *category; (category = next_subfolder(categories));) {
		auto_closedir DIR *members = listing_open(events, category);

		for (const char *member; (member = next_subfolder(members));) {
			auto_free char *name = text_format("%s:%s", category, member);

			if (name)
				visit(context, name);
		}
	}
}

int tracepoint_attach(struct tracer *tracer, uint32_t id, uint32_t first, uint32_t end)
{
	/* The program runs on every CPU, whichever the event is on, and though that is disabled. */
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .config = id,
					      .disabled = true };
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = (uint64_t)end << 32 | first);
	auto_close int event = perf_event_open(&attributes, -1, 0, -1);

	if (event < 0)
		return event;
	return bpf_link_create(bpf_program__fd(tracer->bpf->progs.on_tracepoint), event,
			       BPF_PERF_EVENT, &options);
}

uint64_t tracepoints_passed_over(const struct tracer *tracer)
{
	struct bpf_prog_info info = { 0 };
	uint32_t bytes = sizeof(info);

	bpf_obj_get_info_by_fd(bpf_program__fd(tracer->bpf->progs.on_tracepoint), &info, &bytes);
	return info.recursion_misses;
}
