// SPDX-License-Identifier: MIT
#include "kernel/event_names.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/suggest.h"

#define LONGEST_NAME 64
#define MAX_RAW_DIGITS 16

struct named_event {
	const char *name;
	uint32_t type;
	uint64_t config;
};

/* clang-format off */
#define HARDWARE(name, id) { name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id }
#define SOFTWARE(name, id) { name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id }
#define CACHE_EVENT(name, cache, operation, result)                                        \
	{ name, PERF_TYPE_HW_CACHE,                                                        \
	  PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |          \
	  PERF_COUNT_HW_CACHE_RESULT_##result << 16 }
#define LOADS(name, cache)                                                                 \
	CACHE_EVENT(name "-loads", cache, READ, ACCESS),                                   \
	CACHE_EVENT(name "-load-misses", cache, READ, MISS)
#define STORES(name, cache)                                                                \
	CACHE_EVENT(name "-stores", cache, WRITE, ACCESS),                                 \
	CACHE_EVENT(name "-store-misses", cache, WRITE, MISS)
#define PREFETCHES(name, cache)                                                            \
	CACHE_EVENT(name "-prefetches", cache, PREFETCH, ACCESS),                          \
	CACHE_EVENT(name "-prefetch-misses", cache, PREFETCH, MISS)

static const struct named_event known[] = {
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS), SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES), SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS), SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cycles", CPU_CYCLES), HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
	LOADS("L1-dcache", L1D), STORES("L1-dcache", L1D), PREFETCHES("L1-dcache", L1D),
	LOADS("L1-icache", L1I), PREFETCHES("L1-icache", L1I),
	LOADS("LLC", LL), STORES("LLC", LL), PREFETCHES("LLC", LL),
	LOADS("dTLB", DTLB), STORES("dTLB", DTLB), PREFETCHES("dTLB", DTLB),
	LOADS("iTLB", ITLB),
	LOADS("branch", BPU),
	LOADS("node", NODE), STORES("node", NODE), PREFETCHES("node", NODE),
};
/* clang-format on */

const char *event_known_name(size_t index)
{
	return index < ARRAY_SIZE(known) ? known[index].name : NULL;
}

static bool look_up(const char *name, struct event *event)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcasecmp(name, known[i].name) != 0)
			continue;
		event->type = known[i].type;
		event->config = known[i].config;
		return true;
	}
	if (!digits || digits > MAX_RAW_DIGITS || name[1 + digits])
		return false;
	event->type = PERF_TYPE_RAW;
	event->config = strtoull(name + 1, NULL, 16);
	return true;
}

static int fail_unknown(const char *name, struct error *err)
{
	auto_cleanup(suggestions_free) struct suggestions suggestions = { .wanted = name };
	auto_free char *near = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		suggestions_offer(&suggestions, known[i].name);
	near = suggestions_text(&suggestions);
	if (near)
		return fail(err, -EINVAL, "unknown event '%s' (did you mean %s?)", name, near);
	return fail(
		err, -EINVAL,
		"unknown event '%s'; give one of perf's generic names, such as page-faults, context-switches, instructions or cycles, or a raw rHEX",
		name);
}

int event_parse(const char *name, struct event *event, struct error *err)
{
	const char *modifier = strchrnul(name, ':');
	char plain[LONGEST_NAME];

	snprintf(plain, sizeof(plain), "%.*s", (int)(modifier - name), name);
	*event = (struct event){
		.name = name,
		.user_only = !strcmp(modifier, ":u"),
		.kernel_only = !strcmp(modifier, ":k"),
	};
	if (!look_up(plain, event))
		return fail_unknown(plain, err);
	if (*modifier && !event->user_only && !event->kernel_only)
		return fail(err, -EINVAL,
			    "unknown modifier '%s'; give :u for user mode or :k for kernel mode",
			    modifier);
	if (*modifier && event_is_clock(event))
		return fail(err, -EINVAL, "%s always counts both modes; leave out '%s'", plain,
			    modifier);
	if (event->user_only && event_is_kernel_side(event))
		return fail(err, -EINVAL,
			    "%s happen in the kernel, so %s would always be 0; leave out ':u'",
			    plain, name);
	return 0;
}

bool event_is_clock(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

bool event_is_kernel_side(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

struct perf_event_attr event_attributes(const struct event *event)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = event->user_only,
		.exclude_user = event->kernel_only,
		.exclude_hv = event->user_only || event->kernel_only,
	};
}

const char *event_refusal(const struct event *event, int error_number)
{
	switch (error_number) {
	case EACCES:
	case EPERM:
		return "the kernel denies it; run as root or with CAP_PERFMON, or lower kernel.perf_event_paranoid";
	case EMFILE:
		return "there are too many open files; raise ulimit -n";
	case EBUSY:
		return "the PMU has no free counter; ask for fewer events, or end the program that holds them";
	case ENOSYS:
		return "this kernel has no perf events";
	default:
		return event->type == PERF_TYPE_SOFTWARE
			       ? "this kernel lacks the event"
			       : "this machine has no PMU, as in most virtual machines, or its PMU lacks the event";
	}
}
