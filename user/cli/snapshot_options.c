// SPDX-License-Identifier: MIT
#include "cli/snapshot_options.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/capture_options.h"

#define DEFAULT_GAP_NS (5 * NS_PER_SECOND)
#define DEFAULT_KEPT 10
#define MAX_KEPT 100000

static int set_kept(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_KEPT, field, err);
}

const struct option_spec snapshot_options[] = {
	{ "snapshot-on", 0, "TIME", "write a snapshot when a call is slower, as SIGUSR1 does",
	  option_duration_ns, IN_RECORD(snapshots.slower_than_ns) },
	{ "snapshot-gap", 0, "TIME", "the least time between two snapshots (default 5s)",
	  option_duration_ns, IN_RECORD(snapshots.gap_ns) },
	{ "keep-snapshots", 0, "N", "newest snapshots kept in the capture (default 10)", set_kept,
	  IN_RECORD(snapshots.keep) },
	{ 0 },
};

int snapshot_options_complete(struct record_options *record, struct error *err)
{
	int64_t limit_ns = record->snapshots.slower_than_ns;

	record->snapshots.gap_ns = record->snapshots.gap_ns ?: DEFAULT_GAP_NS;
	record->snapshots.keep = record->snapshots.keep ?: DEFAULT_KEPT;
	if (limit_ns && !record->request_count)
		return fail(err, -EINVAL, "--snapshot-on waits for a slow call; name one with -f");
	if (limit_ns && limit_ns < record->slower_than_ns)
		return fail(
			err, -EINVAL,
			"--slower-than hides calls that --snapshot-on waits for; make it no longer than that");
	return 0;
}
