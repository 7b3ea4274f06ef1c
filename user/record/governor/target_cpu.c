// SPDX-License-Identifier: MIT
#include "record/governor/target_cpu.h"

#include <math.h>

#include "base/clock.h"

#define READ_INTERVAL_NS (40 * NS_PER_MS)
/* With thousands of processes, reading must not become the reader's main work. */
#define INTERVAL_PER_PROCESS_NS (200 * NS_PER_US)

static bool read_clock(pid_t pid, uint64_t *ns)
{
	struct timespec used;
	clockid_t clock;

	if (!pid || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return false;
	*ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
	return true;
}

static void list_processes(const struct session *session, pid_list *pids)
{
	if (session->options->binary) {
		tables_list_processes(session->tracer, pids);
		return;
	}
	vec_for_each(process, &session->processes)
		if (vec_push(pids, (*process)->pid))
			return;
}

/* Whatever cannot be read is left out, which only makes a budget stricter. */
static int64_t time_used_since(struct target_cpu *cpu, const struct session *session)
{
	auto_vec pid_list pids = { 0 };
	struct intmap times = { 0 };
	int64_t used_ns = 0;

	list_processes(session, &pids);
	vec_for_each(pid, &pids) {
		uint64_t before, now;

		if (read_clock(*pid, &now) && !intmap_put(&times, *pid, now) &&
		    intmap_get(&cpu->time_of_pid, *pid, &before) && now > before)
			used_ns += (int64_t)(now - before);
	}
	intmap_free(&cpu->time_of_pid);
	cpu->time_of_pid = times;
	return used_ns;
}

double target_cpu_cores(struct target_cpu *cpu, const struct session *session, int64_t now_ns)
{
	int64_t interval_ns = now_ns - cpu->read_ns, used_ns;

	if (interval_ns < READ_INTERVAL_NS ||
	    interval_ns < (int64_t)cpu->time_of_pid.count * INTERVAL_PER_PROCESS_NS)
		return fmax(cpu->cores, 1);
	used_ns = time_used_since(cpu, session);
	if (cpu->read_ns)
		cpu->cores = (double)last_second_add(&cpu->used, now_ns, used_ns) /
			     (double)last_second_add(&cpu->observed, now_ns, interval_ns);
	cpu->read_ns = now_ns;
	return fmax(cpu->cores, 1);
}

void target_cpu_free(struct target_cpu *cpu)
{
	intmap_free(&cpu->time_of_pid);
}
