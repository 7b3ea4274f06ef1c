// SPDX-License-Identifier: MIT
#include "kernel/sampling_clock.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* Every CPU pays for an interrupt at this rate, whatever it runs. */
#define MAX_HZ 20000
#define NOTICE_RING_BYTES (16 << 10)
#define WARM_UP_NS (15 * NS_PER_MS)
#define CYCLE_COUNTING_NS (5 * NS_PER_MS)
#define TRIAL_PERIOD 2000000
#define MIN_CYCLES_PER_SECOND 100e6

struct throttle_record {
	struct perf_event_header header;
	int64_t time_ns;
	uint64_t id, stream_id;
	uint32_t pid, tid;
};

static bool can_open(uint32_t type, uint64_t config)
{
	struct perf_event_attr attributes = {
		.type = type, .config = config, .sample_period = NS_PER_SECOND, .disabled = 1
	};
	auto_close int event = perf_event_open(&attributes, -1, sched_getcpu(), -1);

	return event >= 0;
}

bool sampling_clock_is_allowed(void)
{
	return can_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

bool sampling_clock_has_cycles(void)
{
	return can_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

uint64_t sampling_clock_most_hz(void)
{
	auto_fclose FILE *file = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re");
	uint64_t limit;

	if (!file || fscanf(file, "%" SCNu64, &limit) != 1 || !limit)
		return MAX_HZ;
	return limit < MAX_HZ ? limit : MAX_HZ;
}

static void spin(int64_t duration_ns)
{
	int64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		;
}

/*
 * The rate is over the time for which the event ran, as it may share the PMU, and on a hybrid CPU
 * it counts on one kind of core only.
 */
double sampling_clock_event_rate(uint32_t type, uint64_t config)
{
	struct perf_event_attr attributes = {
		.type = type,
		.config = config,
		.sample_period = TRIAL_PERIOD,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
	auto_close int counter = perf_event_open(&attributes, 0, -1, -1);
	auto_cleanup(perf_ring_unmap) struct perf_ring ring = { 0 };
	struct {
		uint64_t count, running_ns;
	} before, after;
	union perf_record spare;

	if (counter < 0 || perf_ring_map(&ring, counter, NOTICE_RING_BYTES))
		return 0;
	spin(WARM_UP_NS);
	if (read(counter, &before, sizeof(before)) != sizeof(before))
		return 0;
	spin(CYCLE_COUNTING_NS);
	if (read(counter, &after, sizeof(after)) != sizeof(after) ||
	    after.running_ns == before.running_ns || !perf_ring_peek(&ring, &spare))
		return 0;
	return (double)(after.count - before.count) * NS_PER_SECOND /
	       (double)(after.running_ns - before.running_ns);
}

/* A pinned event that finds no free counter opens, but then reads as empty and never fires. */
static bool each_gets_a_counter(const descriptor_list *events)
{
	vec_for_each(event, events) {
		uint64_t count;

		if (ioctl(*event, PERF_EVENT_IOC_ENABLE, 0) ||
		    read(*event, &count, sizeof(count)) != sizeof(count) ||
		    ioctl(*event, PERF_EVENT_IOC_DISABLE, 0))
			return false;
	}
	return true;
}

/*
 * The period is fixed. Given a frequency, the kernel would shorten it on a CPU that is often idle,
 * and samples would no longer weigh the same.
 */
static int open_events(struct sampling_clock *clock, uint32_t type, uint64_t config,
		       double events_per_second)
{
	struct perf_event_attr attributes = {
		.type = type,
		.config = config,
		.sample_period = (uint64_t)(events_per_second / (double)clock->frequency_hz),
		.sample_type = PERF_SAMPLE_TID,
		.sample_id_all = 1,
		.disabled = 1,
		.pinned = 1,
		.exclude_idle = type == PERF_TYPE_SOFTWARE,
	};

	perf_events_close(&clock->events);
	clock->event = type == PERF_TYPE_SOFTWARE ? "cpu-clock" : "cycles";
	return perf_events_open_on_cpus(&attributes, &clock->events);
}

int sampling_clock_open(struct sampling_clock *clock, uint64_t frequency_hz, bool may_use_cycles,
			int program, struct error *err)
{
	double cycles = may_use_cycles ? sampling_clock_event_rate(PERF_TYPE_HARDWARE,
								   PERF_COUNT_HW_CPU_CYCLES)
				       : 0;
	int status = -ENOENT;

	*clock = (struct sampling_clock){ .frequency_hz = frequency_hz };
	if (cycles >= MIN_CYCLES_PER_SECOND)
		status = open_events(clock, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, cycles);
	if (status || !each_gets_a_counter(&clock->events))
		status = open_events(clock, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
				     NS_PER_SECOND);
	for (size_t i = 0; i < clock->events.count && !status; i++) {
		int event = clock->events.items[i];

		status = vec_push(&clock->notices, (struct clock_notices){ 0 });
		if (!status)
			status = perf_ring_map(&clock->notices.items[i].ring, event,
					       NOTICE_RING_BYTES);
		if (!status && ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
			status = -errno;
	}
	return status ? perf_event_fail(err, status, "open the sampling clock") : 0;
}

void sampling_clock_close(struct sampling_clock *clock)
{
	vec_for_each(notices, &clock->notices)
		perf_ring_unmap(&notices->ring);
	vec_free(&clock->notices);
	perf_events_close(&clock->events);
}

int sampling_clock_start(struct sampling_clock *clock, struct error *err)
{
	vec_for_each(event, &clock->events)
		if (ioctl(*event, PERF_EVENT_IOC_ENABLE, 0))
			return perf_event_fail(err, -errno, "start the sampling clock");
	return 0;
}

void sampling_clock_stop(struct sampling_clock *clock)
{
	vec_for_each(event, &clock->events)
		ioctl(*event, PERF_EVENT_IOC_DISABLE, 0);
}

void sampling_clock_read_throttles(struct sampling_clock *clock, throttle_handler *handler,
				   void *context)
{
	const struct perf_event_header *header;
	union perf_record spare;

	vec_for_each(notices, &clock->notices) {
		while ((header = perf_ring_peek(&notices->ring, &spare))) {
			const struct throttle_record *record = (const void *)header;

			if (header->type == PERF_RECORD_UNTHROTTLE && notices->throttled_pid)
				handler(context, notices->throttled_pid,
					((record->time_ns - notices->throttled_ns) *
						 clock->frequency_hz +
					 NS_PER_SECOND / 2) /
						NS_PER_SECOND);
			notices->throttled_pid = 0;
			if (header->type == PERF_RECORD_THROTTLE) {
				notices->throttled_pid = (pid_t)record->pid;
				notices->throttled_ns = record->time_ns;
			}
			perf_ring_skip(&notices->ring, header);
		}
	}
}
