// SPDX-License-Identifier: MIT
#include "kernel/tracer.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "kernel/counters.h"
#include "kernel/release.h"
#include "kernel/tracer_private.h"
#include "kernel/uprobes.h"

/* Past either limit, CPUs share the counters of calls. */
#define MAX_COUNTER_STRIPES 16
#define MAX_COUNTER_BYTES (4U << 20)
#define CLOCK_SAMPLES 3

PRINTF_LIKE(2, 0)
static int relay_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	auto_free char *text = NULL;
	char *rest;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		log_debug("%s", line);
	return 0;
}

static struct bpf_program *program_in(const struct tracer_bpf *bpf, enum probe_program program)
{
	struct bpf_program *programs[PROGRAM_COUNT] = {
		[PROGRAM_ENTRY] = bpf->progs.on_entry,	   [PROGRAM_RETURN] = bpf->progs.on_return,
		[PROGRAM_SESSION] = bpf->progs.on_session, [PROGRAM_SITE] = bpf->progs.on_site,
		[PROGRAM_LOADER] = bpf->progs.on_loader,   [PROGRAM_BRANCH] = bpf->progs.on_branch,
	};

	return programs[program];
}

static void choose_probe_programs(struct tracer_bpf *bpf, enum link_kind kind, bool with_branches)
{
	bool session = kind == LINK_UPROBE_SESSION;

	for (int i = 0; i < PROGRAM_COUNT; i++) {
		struct bpf_program *program = program_in(bpf, i);
		bool one_end = i == PROGRAM_ENTRY || i == PROGRAM_RETURN;

		bpf_program__set_autoload(program,
					  i == PROGRAM_SESSION ? session : !(session && one_end));
		if (kind != LINK_PERF_EVENT)
			bpf_program__set_expected_attach_type(
				program,
				i == PROGRAM_SESSION ? ATTACH_UPROBE_SESSION : ATTACH_UPROBE_MULTI);
	}
	bpf_program__set_autoload(bpf->progs.on_branch, with_branches);
}

/* Before Linux 6.1, a tracing program that allocates hash entries sets off a kernel warning. */
static void preallocate_hashes(struct tracer_bpf *bpf)
{
	struct bpf_map *map;

	for (map = NULL; (map = bpf_object__next_map(bpf->obj, map));)
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_NO_PREALLOC);
}

static void size_sampling_maps(struct tracer_bpf *bpf, const struct tracer_options *options)
{
	struct bpf_map *maps[] = { bpf->maps.programs, bpf->maps.operations, bpf->maps.far_samples,
				   bpf->maps.short_strings, bpf->maps.long_strings };

	bpf_map__set_max_entries(bpf->maps.programs, options->function_capacity);
	for (size_t i = 0; i < ARRAY_SIZE(maps) && !options->sampling; i++)
		bpf_map__set_max_entries(maps[i], 1);
}

static void size_branch_maps(struct tracer_bpf *bpf, const struct tracer_options *options)
{
	struct bpf_map *maps[] = { bpf->maps.computed_branches, bpf->maps.shared_sites,
				   bpf->maps.branch_callees };

	for (size_t i = 0; i < ARRAY_SIZE(maps) && !options->probing_branches; i++)
		bpf_map__set_max_entries(maps[i], 1);
}

static int configure(struct tracer *tracer)
{
	const struct tracer_options *options = &tracer->options;
	int cpus = buffers_cpu_slots(tracer->buffers);
	size_t stripe_bytes = options->function_capacity * sizeof(struct call_counts);
	struct tracer_bpf *bpf = tracer->bpf;

	tracer->counter_stripes = 1;
	while (tracer->counter_stripes < MAX_COUNTER_STRIPES &&
	       (int)tracer->counter_stripes < cpus &&
	       2 * stripe_bytes * tracer->counter_stripes <= MAX_COUNTER_BYTES)
		tracer->counter_stripes *= 2;
	bpf->rodata->trace_every_process = options->every_process;
	bpf->rodata->follow_children = options->follow_children;
	bpf->rodata->seccomp_blocks_uretprobe = options->seccomp_blocks_uretprobe;
	bpf->rodata->probing_branches = options->probing_branches;
	bpf->rodata->sampling = options->sampling;
	bpf->rodata->metering = options->metering;
	bpf->rodata->slower_than_ns = options->slower_than_ns;
	bpf->rodata->function_capacity = options->function_capacity;
	bpf->rodata->counter_stripe_mask = tracer->counter_stripes - 1;
	bpf->rodata->wakeup_mask = buffers_wakeup_bytes(tracer->buffers) - 1;
	bpf->rodata->time_namespace_offset_ns = procfs_clock_offset_ns(getpid());
	/* A new thread's copy is 0, and must look stale. */
	bpf->bss->controls.epoch = 1;

	choose_probe_programs(bpf, options->link_kind, options->probing_branches);
	size_branch_maps(bpf, options);
	bpf_program__set_autoload(bpf->progs.on_switch, !options->only_follows);
	bpf_program__set_autoload(bpf->progs.on_tracepoint, options->tracepoints);
	size_sampling_maps(bpf, options);
	counters_configure(tracer);
	if (!release_is_at_least(6, 1))
		preallocate_hashes(bpf);
	bpf_map__set_max_entries(bpf->maps.call_counts,
				 tracer->counter_stripes * options->function_capacity);
	bpf_map__set_max_entries(bpf->maps.gates,
				 options->metering ? options->function_capacity : 1);
	bpf_map__set_max_entries(bpf->maps.rings, cpus);
	return bpf_map__set_inner_map_fd(bpf->maps.rings, buffers_fd_for_cpu(tracer->buffers, 0));
}

static int run_once(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static int fail_step(struct error *err, int code, const char *step)
{
	if (code == -EPERM)
		return fail(
			err, code,
			"the kernel did not let us %s; run as root (sudo) outside any user namespace, and check for kernel lockdown or a security module",
			step);
	return fail(err, code, "cannot %s: %s; -v shows libbpf's account", step, strerror(-code));
}

static int start(struct tracer *tracer, struct error *err)
{
	const struct bpf_map *events = tracer->bpf->maps.process_events;
	int status = buffers_install(tracer->buffers, bpf_map__fd(tracer->bpf->maps.rings));

	if (!status)
		status = ring_map(&tracer->events, bpf_map__fd(events),
				  bpf_map__max_entries(events));
	if (status)
		return fail_step(err, status, "set up the ring buffers");
	status = run_once(tracer->bpf->progs.adopt_pid_namespace);
	if (status)
		return fail_step(err, status, "run a BPF program");
	tracer_sync_clocks(tracer);
	status = tracer_bpf__attach(tracer->bpf);
	return status ? fail_step(err, status, "attach to the scheduler's tracepoints") : 0;
}

int tracer_open(const struct tracer_options *options, struct tracer **opened, struct error *err)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	int status;

	*opened = tracer;
	if (!tracer)
		return fail_no_memory(err);
	tracer->options = *options;
	libbpf_set_print(relay_libbpf);
	status = buffers_create(options->buffer_bytes, &tracer->buffers, err);
	if (status)
		return status;
	tracer->bpf = tracer_bpf__open();
	if (!tracer->bpf)
		return fail_step(err, -errno, "open the BPF programs");
	status = configure(tracer);
	if (!status)
		status = tracer_bpf__load(tracer->bpf);
	if (status)
		return fail_step(err, status, "load the BPF programs");
	return counters_start(tracer, err) ?: start(tracer, err);
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	ring_unmap(&tracer->events);
	tracer_bpf__destroy(tracer->perf_bpf);
	tracer_bpf__destroy(tracer->bpf);
	buffers_free(tracer->buffers);
	free(tracer);
}

static int load_sharing_maps(struct tracer_bpf *bpf, const struct tracer_bpf *owner)
{
	struct bpf_program *program;
	struct bpf_map *map;

	for (program = NULL; (program = bpf_object__next_program(bpf->obj, program));)
		bpf_program__set_autoload(program, false);
	choose_probe_programs(bpf, LINK_PERF_EVENT, owner->rodata->probing_branches);
	for (map = NULL; (map = bpf_object__next_map(bpf->obj, map));) {
		int status = bpf_map__reuse_fd(
			map, bpf_object__find_map_fd_by_name(owner->obj, bpf_map__name(map)));

		if (status)
			return status;
	}
	return bpf_object__load(bpf->obj);
}

int tracer_program(struct tracer *tracer, enum link_kind kind, enum probe_program program,
		   struct error *err)
{
	if (kind == tracer->options.link_kind)
		return bpf_program__fd(program_in(tracer->bpf, program));
	if (!tracer->perf_bpf) {
		struct tracer_bpf *bpf = tracer_bpf__open();
		int status = bpf ? load_sharing_maps(bpf, tracer->bpf) : -errno;

		if (status) {
			tracer_bpf__destroy(bpf);
			return fail_step(err, status, "load the BPF programs for perf events");
		}
		tracer->perf_bpf = bpf;
	}
	return bpf_program__fd(program_in(tracer->perf_bpf, program));
}

struct buffers *tracer_buffers(const struct tracer *tracer)
{
	return tracer->buffers;
}

volatile struct controls *tracer_controls(const struct tracer *tracer)
{
	return &tracer->bpf->bss->controls;
}

int tracer_freeze_controls(struct tracer *tracer, const struct controls *controls)
{
	typeof(tracer->bpf->bss) copy = malloc(sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = *tracer->bpf->bss;
	copy->controls = *controls;
	tracer->bpf->bss = copy;
	return 0;
}

void tracer_sync_clocks(struct tracer *tracer)
{
	volatile struct controls *controls = tracer_controls(tracer);
	int64_t least = INT64_MAX;

	/* Whatever delays a sample only adds to it. */
	for (int i = 0; i < CLOCK_SAMPLES; i++) {
		clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (run_once(tracer->bpf->progs.measure_clock_lag))
			return;
		if (controls->measured_lag_ns < least)
			least = controls->measured_lag_ns;
	}
	controls->scheduler_clock_lag_ns = least;
}

void tracer_wait_for_programs(struct tracer *tracer)
{
	int fd = buffers_fd_for_cpu(tracer->buffers, 0);
	uint32_t cpu = 0;

	/* The kernel lets an update of a map of maps return only after a grace period. */
	bpf_map_update_elem(bpf_map__fd(tracer->bpf->maps.rings), &cpu, &fd, BPF_ANY);
}

int tracer_event_fd(const struct tracer *tracer)
{
	return tracer->events.fd;
}

bool tracer_has_event(struct tracer *tracer)
{
	ring_refresh(&tracer->events);
	return !ring_is_empty(&tracer->events);
}

bool tracer_next_event(struct tracer *tracer, struct process_event *event)
{
	const struct process_event *next;

	ring_refresh(&tracer->events);
	next = ring_peek(&tracer->events);
	if (!next)
		return false;
	*event = *next;
	ring_skip(&tracer->events, next);
	ring_release(&tracer->events);
	return true;
}
