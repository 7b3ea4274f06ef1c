// SPDX-License-Identifier: MIT
#include "kernel/counters.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "kernel/perf_events.h"
#include "kernel/tracer_private.h"

#define MAX_FAR_STARTS 16384

static enum counter_source source_of(const struct event *event)
{
	if (event->type != PERF_TYPE_SOFTWARE)
		return SOURCE_HARDWARE_EVENT;
	if (event->user_only || event->kernel_only)
		return SOURCE_SOFTWARE_EVENT;
	switch (event->config) {
	case PERF_COUNT_SW_PAGE_FAULTS:
		return SOURCE_PAGE_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return SOURCE_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return SOURCE_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return SOURCE_CONTEXT_SWITCHES;
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return SOURCE_MIGRATIONS;
	case PERF_COUNT_SW_TASK_CLOCK:
	case PERF_COUNT_SW_CPU_CLOCK:
		return SOURCE_CPU_TIME;
	default:
		return SOURCE_SOFTWARE_EVENT;
	}
}

static bool needs_perf_event(const struct event *event)
{
	return source_of(event) >= SOURCE_SOFTWARE_EVENT;
}

/*
 * perf's own page-faults includes those that fail, which leave no mark on the thread. So it is
 * counted as the minor and the major ones, as it is without a mode.
 */
static bool has_two_parts(const struct event *event)
{
	return source_of(event) == SOURCE_SOFTWARE_EVENT &&
	       event->config == PERF_COUNT_SW_PAGE_FAULTS;
}

void counters_configure(struct tracer *tracer)
{
	const struct tracer_options *options = &tracer->options;
	struct tracer_bpf *bpf = tracer->bpf;
	int cpus = buffers_cpu_slots(tracer->buffers);
	bool has_perf_event = false;

	bpf->rodata->counter_count = options->counter_count;
	for (size_t i = 0; i < options->counter_count; i++) {
		bpf->rodata->counter_sources[i] = source_of(&options->counters[i]);
		bpf->rodata->counters_in_two_parts |= has_two_parts(&options->counters[i]) << i;
		has_perf_event |= needs_perf_event(&options->counters[i]);
	}
	bpf_program__set_autoload(bpf->progs.count_at_switch, has_perf_event);
	bpf_map__set_max_entries(bpf->maps.far_starts, options->counter_count ? MAX_FAR_STARTS : 1);
	bpf_map__set_max_entries(bpf->maps.counter_events,
				 has_perf_event ? COUNTER_EVENT_INDEX(cpus, 0, 0) : 1);
}

/* The map keeps the event alive. */
static int start_event(struct tracer *tracer, const struct event *event, int cpu, uint32_t index)
{
	struct perf_event_attr attributes = event_attributes(event);
	auto_close int fd = -1;
	uint64_t count;

	attributes.pinned = true;
	attributes.read_format = 0;
	fd = perf_event_open(&attributes, -1, cpu, -1);
	if (fd < 0)
		return fd;
	/* A pinned event that found no place reads as empty. */
	if (read(fd, &count, sizeof(count)) != sizeof(count))
		return -EBUSY;
	return bpf_map_update_elem(bpf_map__fd(tracer->bpf->maps.counter_events), &index, &fd,
				   BPF_ANY);
}

static int start_on_cpu(struct tracer *tracer, uint32_t counter, int cpu)
{
	struct event event = tracer->options.counters[counter];
	int status;

	if (has_two_parts(&event)) {
		event.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
		status = start_event(tracer, &event, cpu, COUNTER_EVENT_INDEX(cpu, counter, 1));
		if (status)
			return status;
		event.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
	}
	return start_event(tracer, &event, cpu, COUNTER_EVENT_INDEX(cpu, counter, 0));
}

static int start_on_every_cpu(struct tracer *tracer, uint32_t counter, struct error *err)
{
	const struct event *event = &tracer->options.counters[counter];
	int started = 0, refused = 0, refusal = -ENODEV;

	for (int cpu = 0; cpu < buffers_cpu_slots(tracer->buffers); cpu++) {
		int status = start_on_cpu(tracer, counter, cpu);

		started += !status;
		/* ENODEV says that the CPU is offline. */
		if (status && status != -ENODEV) {
			refused++;
			refusal = status;
		}
	}
	if (!started)
		return fail(
			err, refusal,
			"cannot count %s: %s. Software events, such as page-faults, need neither a PMU nor perf events",
			event->name, event_refusal(event, -refusal));
	if (refused)
		log_warning(
			"%d of the CPUs cannot count %s (%s), so it is unknown for a call that runs on one",
			refused, event->name, strerror(-refusal));
	return 0;
}

int counters_start(struct tracer *tracer, struct error *err)
{
	int status = 0;

	for (uint32_t i = 0; !status && i < tracer->options.counter_count; i++)
		if (needs_perf_event(&tracer->options.counters[i]))
			status = start_on_every_cpu(tracer, i, err);
	return status;
}
