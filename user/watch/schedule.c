// SPDX-License-Identifier: MIT
#include "watch/schedule.h"

#include <sys/random.h>

static int64_t period_start_ns(const struct schedule *schedule, uint64_t window)
{
	return schedule->origin_ns + (int64_t)window * schedule->period_ns;
}

static void move_to(struct schedule *schedule, uint64_t window)
{
	uint64_t random;

	if (!schedule->jitter_ns || getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
		random = 0;
	schedule->next = window;
	schedule->due_ns = period_start_ns(schedule, window) +
			   (int64_t)(random % (uint64_t)(schedule->jitter_ns + 1));
}

void schedule_start(struct schedule *schedule, int64_t now_ns)
{
	schedule->origin_ns = now_ns;
	move_to(schedule, 0);
}

void schedule_advance(struct schedule *schedule)
{
	move_to(schedule, schedule->next + 1);
}

int64_t schedule_missed_ns(const struct schedule *schedule)
{
	int64_t half_ns = schedule->duration_ns / 2, quarter_ns = schedule->period_ns / 4;
	int64_t late_ns = schedule->due_ns + (half_ns > quarter_ns ? half_ns : quarter_ns);
	int64_t no_room_ns = period_start_ns(schedule, schedule->next + 1) - half_ns;

	return late_ns < no_room_ns ? late_ns : no_room_ns;
}

uint64_t schedule_skip_missed(struct schedule *schedule, int64_t now_ns)
{
	uint64_t first = schedule->next;
	uint64_t present = (now_ns - schedule->origin_ns) / schedule->period_ns;

	if (present > first)
		move_to(schedule, present);
	if (now_ns >= schedule_missed_ns(schedule))
		schedule_advance(schedule);
	return schedule->next - first;
}

int64_t schedule_length_ns(const struct schedule *schedule, int64_t armed_ns)
{
	int64_t room_ns = period_start_ns(schedule, schedule->next + 1) - armed_ns;

	/* It gives way to the next window, unless that would leave it too short to be of use. */
	if (room_ns < schedule->duration_ns && room_ns > schedule->duration_ns / 2)
		return room_ns;
	return schedule->duration_ns;
}
