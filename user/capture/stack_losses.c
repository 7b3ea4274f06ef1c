// SPDX-License-Identifier: MIT
#include "capture/stack_losses.h"

#include <string.h>

#include "base/cleanup.h"

static const struct {
	const char *cause;
	const char *text;
} losses[] = {
	{ SAMPLES_BUFFER_FULL, "a buffer was full; raise --buffer or lower the rate" },
	{ SAMPLES_COPY_TOO_COSTLY,
	  "copying would have taken over a quarter of a CPU; lower the rate" },
	{ SAMPLES_CLOCK_THROTTLED, "the kernel throttled the clock; lower the rate" },
	{ SAMPLES_UNWIND_TOO_SLOW, "they were too slow to unwind; lower the rate" },
};

const char *stack_loss_text(const char *cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (!strcmp(cause, losses[i].cause))
			return losses[i].text;
	return cause;
}
