// SPDX-License-Identifier: MIT
#include "analysis/coverage.h"

#include "capture/budget.h"

struct coverage coverage_of(const struct capture *capture, enum basis basis)
{
	struct coverage coverage = { .functions_paused = capture_paused_count(capture) };

	for (size_t i = 0; i < capture->functions.count; i++) {
		const struct captured_function *function = &capture->functions.items[i];

		coverage.seen += function->calls_seen;
		coverage.retained += function->rows_retained;
		coverage.covered += basis == BASIS_ROWS	     ? function->rows_retained
				    : basis == BASIS_SLOWEST ? function->calls_seen
							     : function->statistics.calls;
		coverage.filtered += function->calls_filtered;
		coverage.lost += function->facts.calls_lost;
		coverage.open += function->calls_open;
	}
	return coverage;
}
