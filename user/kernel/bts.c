// SPDX-License-Identifier: MIT
#include "kernel/bts.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define PMU_TYPE_PATH "/sys/bus/event_source/devices/intel_bts/type"
#define MELTDOWN_PATH "/sys/devices/system/cpu/vulnerabilities/meltdown"
#define RING_BYTES (64U << 10)
#define WAKEUPS_IN_AREA 8
/* With less room than this, the driver may stop without a word. */
#define AREA_SLACK_BYTES 128
#define RING_SLACK_BYTES 128

struct aux_record {
	struct perf_event_header header;
	uint64_t offset;
	uint64_t size;
	uint64_t flags;
	uint64_t time_ns;
};

/* For the caller to free; NULL if no line starts so. */
static char *read_line(const char *path, const char *start)
{
	auto_fclose FILE *file = fopen(path, "re");
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		if (text_starts_with(line, start))
			return take_pointer(line);
	return NULL;
}

static const char *why_absent(void)
{
	auto_free char *vendor = read_line("/proc/cpuinfo", "vendor_id");
	auto_free char *flags = read_line("/proc/cpuinfo", "flags");
	auto_free char *meltdown = read_line(MELTDOWN_PATH, "");

	if (vendor && !strstr(vendor, "GenuineIntel"))
		return "the CPU is not Intel's";
	if (flags && strstr(flags, " hypervisor"))
		return "this is a virtual machine";
	if (meltdown && strstr(meltdown, "PTI"))
		return "page-table isolation (KPTI) is on";
	if (flags && !strstr(flags, " bts"))
		return "the CPU does not offer BTS";
	return "/sys is not mounted, or the kernel was built without Intel's PMU driver";
}

int bts_find(uint32_t *type, struct error *err)
{
	auto_free char *line = read_line(PMU_TYPE_PATH, "");

	if (!line)
		return fail(err, -ENODEV, "the kernel has no intel_bts PMU, likely because %s",
			    why_absent());
	*type = strtoul(line, NULL, 10);
	return 0;
}

static int fail_to_open(struct error *err, int status)
{
	if (status == -EACCES)
		return fail(
			err, status,
			"intel_bts denies access (EACCES); run as root or with CAP_PERFMON, or lower kernel.perf_event_paranoid to 1");
	if (status == -EBUSY)
		return fail(
			err, status,
			"intel_bts is busy (EBUSY); end the other user of BTS, LBR or Intel PT, such as perf or a debugger");
	return perf_event_fail(err, status, "open an intel_bts event");
}

static int fail_to_map(struct error *err, int status, size_t area_bytes)
{
	return fail(
		err, status, "cannot map a BTS buffer of %s: %s", format_size(area_bytes).text,
		status == -EPERM
			? "it is over the limit on locked memory; lower --aux-size, raise ulimit -l, or add CAP_IPC_LOCK"
		: status == -ENOMEM ? "the kernel has no memory for it; lower --aux-size"
				    : strerror(-status));
}

/* A writable area is lossless until full; the kernel would overwrite a read-only one. */
static int map_area(struct bts_event *event, size_t area_bytes)
{
	struct perf_event_mmap_page *page = event->ring.page;

	page->aux_offset = page->data_offset + page->data_size;
	page->aux_size = area_bytes;

	void *area = mmap(NULL, area_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd,
			  (off_t)page->aux_offset);

	if (area == MAP_FAILED)
		return -errno;
	event->area = area;
	event->area_bytes = area_bytes;
	return 0;
}

int bts_open(struct bts_event *event, uint32_t type, pid_t tid, size_t area_bytes,
	     struct error *err)
{
	struct perf_event_attr attributes = {
		.type = type,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
		.sample_type = PERF_SAMPLE_TIME,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.aux_watermark = area_bytes / WAKEUPS_IN_AREA,
	};
	int status;

	*event = (struct bts_event){ .fd = perf_event_open(&attributes, tid, -1, -1) };
	if (event->fd < 0)
		return fail_to_open(err, event->fd);
	status = perf_ring_map(&event->ring, event->fd, RING_BYTES) ?: map_area(event, area_bytes);
	if (!status)
		return 0;
	bts_close(event);
	return fail_to_map(err, status, area_bytes);
}

void bts_close(struct bts_event *event)
{
	if (event->area)
		munmap((void *)take_pointer(event->area), event->area_bytes);
	perf_ring_unmap(&event->ring);
	close_descriptor(&event->fd);
}

int bts_check(size_t area_bytes, struct error *err)
{
	struct bts_event event;
	uint32_t type;
	int status = bts_find(&type, err);

	if (!status)
		status = bts_open(&event, type, 0, area_bytes, err);
	if (!status)
		bts_close(&event);
	return status;
}

void bts_enable(const struct bts_event *event)
{
	ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void bts_disable(const struct bts_event *event)
{
	ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static bool fills_area(const struct bts_event *event, const struct bts_batch *batch)
{
	uint64_t tail_then = event->released[batch->time_ns <= event->released_ns];

	return batch->end - tail_then > event->area_bytes - AREA_SLACK_BYTES;
}

static void take_batch(struct bts_event *event, const struct aux_record *record,
		       struct bts_batch *batch)
{
	*batch = (struct bts_batch){ record->offset + record->size, (int64_t)record->time_ns,
				     .is_cut = true };
	if (batch->time_ns <= event->resumed_ns)
		return;
	event->has_stopped |= record->flags & PERF_AUX_FLAG_TRUNCATED || fills_area(event, batch);
	batch->is_cut = event->has_stopped;
}

bool bts_next_batch(struct bts_event *event, int64_t until_ns, struct bts_batch *batch)
{
	const struct perf_event_mmap_page *page = event->ring.page;
	uint64_t ring_head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const struct perf_event_header *header;
	union perf_record spare;

	event->ring_was_full |= ring_head - event->ring.tail > RING_BYTES - RING_SLACK_BYTES;
	while ((header = perf_ring_peek(&event->ring, &spare))) {
		const struct aux_record *record = (const void *)header;
		bool is_batch = header->type == PERF_RECORD_AUX;

		if (is_batch && (int64_t)record->time_ns > until_ns)
			return false;
		if (is_batch)
			take_batch(event, record, batch);
		/* Tracing went on, and the next batch covers what the lost records did. */
		if (header->type == PERF_RECORD_LOST)
			event->ring_was_full = false;
		perf_ring_skip(&event->ring, header);
		if (is_batch)
			return true;
	}
	if (!event->ring_was_full)
		return false;
	/* The record of a truncation may be among those that found no room. */
	event->ring_was_full = false;
	event->has_stopped = true;
	*batch = (struct bts_batch){ __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE),
				     MIN(until_ns, monotonic_ns()), .is_cut = true };
	return true;
}

size_t bts_read(struct bts_event *event, const struct bts_batch *batch,
		const struct bts_record **records)
{
	while (event->tail < batch->end) {
		size_t offset = event->tail & (event->area_bytes - 1);
		size_t bytes = MIN(batch->end - event->tail, event->area_bytes - offset);

		/* No record wraps: the 8 or 16 bytes after the last slot are unused. */
		event->tail += bytes;
		*records = (const void *)(event->area + offset);
		if (bytes >= sizeof(**records))
			return bytes / sizeof(**records);
	}
	return 0;
}

void bts_release(struct bts_event *event)
{
	if (event->tail == event->released[0])
		return;
	__atomic_store_n(&event->ring.page->aux_tail, event->tail, __ATOMIC_RELEASE);
	event->released[1] = event->released[0];
	event->released[0] = event->tail;
	event->released_ns = monotonic_ns();
}

void bts_resume(struct bts_event *event)
{
	/* The driver can stop an event that still counts as enabled. */
	bts_disable(event);
	event->resumed_ns = monotonic_ns();
	event->has_stopped = false;
	bts_enable(event);
}
