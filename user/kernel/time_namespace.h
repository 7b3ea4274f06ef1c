/* SPDX-License-Identifier: MIT */
#pragma once

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* BPF and perf events read the host's clock, which a time namespace shifts for us by this much. */
static inline int64_t time_namespace_offset_ns(void)
{
	auto_fclose FILE *file = fopen("/proc/self/timens_offsets", "re");
	int64_t seconds, ns;

	if (!file || fscanf(file, "monotonic %" SCNd64 " %" SCNd64, &seconds, &ns) != 2)
		return 0;
	return seconds * NS_PER_SECOND + ns;
}
