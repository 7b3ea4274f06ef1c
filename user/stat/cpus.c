// SPDX-License-Identifier: MIT
#include "stat/cpus.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"

#define ISOLATED_CPUS "/sys/devices/system/cpu/isolated"

static bool take_number(const char **text, unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = end;
	return *number < CPU_SETSIZE;
}

static bool parse_list(const char *text, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	do {
		unsigned long first, last;

		if (!take_number(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last) || last < first)
				return false;
		}
		while (first <= last) {
			CPU_SET(first, cpus);
			first++;
		}
	} while (*text++ == ',');
	return !text[-1];
}

/* Our own mask does not tell: it leaves out isolated CPUs. */
static bool can_run_on(int cpu)
{
	cpu_set_t before, one;
	bool can;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	can = !sched_getaffinity(0, sizeof(before), &before) &&
	      !sched_setaffinity(0, sizeof(one), &one);
	if (can)
		sched_setaffinity(0, sizeof(before), &before);
	return can;
}

int cpus_parse(const char *list, cpu_set_t *cpus, struct error *err)
{
	if (!parse_list(list, cpus))
		return fail(err, -EINVAL, "'%s' is not a list of CPUs; write it as 2 or 0-3,8",
			    list);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && !can_run_on(cpu))
			return fail(
				err, -EINVAL,
				"CPU %d is missing, offline or outside this cpuset; choose one that lscpu lists",
				cpu);
	return 0;
}

int cpus_first_isolated(void)
{
	auto_fclose FILE *file = fopen(ISOLATED_CPUS, "re");
	char list[4096];
	cpu_set_t cpus;

	if (!file || !fgets(list, sizeof(list), file))
		return -1;
	list[strcspn(list, "\n")] = '\0';
	if (!parse_list(list, &cpus))
		return -1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && can_run_on(cpu))
			return cpu;
	return -1;
}
