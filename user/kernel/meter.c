// SPDX-License-Identifier: MIT
#include "kernel/meter.h"

#include <string.h>
#include <sys/mman.h>

#include "kernel/tracer_private.h"

int meter_open(struct tracer *tracer, struct meter_view *meter, struct error *err)
{
	const struct bpf_map *gates = tracer->bpf->maps.gates;
	const struct bpf_map *alarms = tracer->bpf->maps.meter_alarms;
	size_t bytes = bpf_map__max_entries(gates) * sizeof(struct gate);
	void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(gates), 0);
	int status = mapped == MAP_FAILED ? -errno : 0;

	if (!status) {
		meter->totals = &tracer->bpf->bss->meter;
		meter->gates = mapped;
		meter->gate_bytes = bytes;
		status =
			ring_map(&meter->alarms, bpf_map__fd(alarms), bpf_map__max_entries(alarms));
	}
	return status ? fail(err, status, "cannot map the budget's counters: %s", strerror(-status))
		      : 0;
}

void meter_close(struct meter_view *meter)
{
	if (meter->gates)
		munmap((void *)meter->gates, meter->gate_bytes);
	ring_unmap(&meter->alarms);
	*meter = (struct meter_view){ 0 };
}

void meter_clear_alarms(struct meter_view *meter)
{
	const void *alarm;

	ring_refresh(&meter->alarms);
	while ((alarm = ring_peek(&meter->alarms)))
		ring_skip(&meter->alarms, alarm);
	ring_release(&meter->alarms);
}
