// SPDX-License-Identifier: MIT
#include "record/governor/last_second.h"

#include "base/cleanup.h"
#include "base/clock.h"

int64_t last_second_add(struct last_second *second, int64_t now_ns, int64_t amount)
{
	const int64_t count = ARRAY_SIZE(second->slots);
	int64_t slot = now_ns / (NS_PER_SECOND / SLOTS_PER_SECOND);

	if (slot - second->newest_slot > count)
		second->newest_slot = slot - count;
	while (second->newest_slot < slot) {
		int64_t *expired = &second->slots[++second->newest_slot % count];

		second->sum -= *expired;
		*expired = 0;
	}
	second->slots[second->newest_slot % count] += amount;
	return second->sum += amount;
}

void last_second_divide(struct last_second *second, double divisor)
{
	second->sum = 0;
	for (size_t i = 0; i < ARRAY_SIZE(second->slots); i++) {
		second->slots[i] = (int64_t)((double)second->slots[i] / divisor);
		second->sum += second->slots[i];
	}
}
