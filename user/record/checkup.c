// SPDX-License-Identifier: MIT
#include "record/checkup.h"

#include "base/cleanup.h"
#include "kernel/perf_events.h"
#include "kernel/privileges.h"
#include "kernel/tracepoints.h"
#include "kernel/tracer.h"
#include "record/bts/bts_source.h"
#include "record/target/target.h"

#define TRIAL_BUFFER_BYTES 4096

static const char *const with_multi_links[] = { "CAP_BPF", "CAP_PERFMON", NULL };
static const char *const with_perf_events[] = { "CAP_BPF", "CAP_PERFMON", "CAP_SYS_ADMIN", NULL };
static const char *const for_other_users[] = { "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", NULL };

static enum feature_state state_of(bool is_present)
{
	return is_present ? FEATURE_PRESENT : FEATURE_MISSING;
}

static void check_privileges(struct checkup *checkup)
{
	checkup->checks[checkup->count++] = (struct check){
		.name = "privileges",
		.detail = "loading BPF programs",
		.remedy = "run as root (sudo), or with CAP_BPF and CAP_PERFMON",
		.state = state_of(privileges_allow_bpf()),
		.is_required = true,
	};
	checkup->checks[checkup->count++] = (struct check){
		.name = "other_users",
		.detail = "reading the files and mappings of other users' processes",
		.remedy = "run as root (sudo), or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
		.state = state_of(privileges_have(CAP_SYS_PTRACE) &&
				  (privileges_have(CAP_DAC_READ_SEARCH) ||
				   privileges_have(CAP_DAC_OVERRIDE))),
	};
}

static void check_features(struct checkup *checkup, const struct kernel_features *features)
{
	for (int i = 0; i < FEATURE_COUNT; i++) {
		const struct feature_description *description = feature_describe(i);

		checkup->checks[checkup->count++] = (struct check){
			.name = description->name,
			.detail = description->purpose,
			.remedy = description->remedy,
			.state = features->state[i],
			.is_required = i == FEATURE_BTF || i == FEATURE_BPF ||
				       (i == FEATURE_PERF_UPROBES &&
					!features_have(features, FEATURE_UPROBE_MULTI)),
		};
	}
}

static void check_programs(struct checkup *checkup, const struct kernel_features *features)
{
	const struct tracer_options options = {
		.link_kind = features_best_link(features),
		.function_capacity = 1,
		.buffer_bytes = TRIAL_BUFFER_BYTES,
	};
	struct check *check = &checkup->checks[checkup->count++];
	struct tracer *tracer = NULL;

	*check = (struct check){
		.name = "programs",
		.detail = "uprof's own programs pass the verifier and attach",
		.remedy = "'uprof doctor -v' shows the verifier's account",
		.state = FEATURE_UNTRIED,
		.is_required = true,
	};
	if (target_check_proc(&checkup->obstacle) ||
	    features_find_obstacle(features, &checkup->obstacle))
		return;
	checkup->is_ready = !tracer_open(&options, &tracer, &checkup->obstacle);
	check->state = state_of(checkup->is_ready);
	tracer_free(tracer);
}

static void check_bts(struct checkup *checkup)
{
	const struct branch_options defaults = { 0 };

	checkup->checks[checkup->count++] = (struct check){
		.name = "intel_bts",
		.detail = "--branches from hardware; without it they come from probes",
		.remedy = checkup->bts_obstacle.message,
		.state = state_of(!bts_source_check(&defaults, &checkup->bts_obstacle)),
	};
}

static void check_pmu(struct checkup *checkup)
{
	const struct event event = { .type = PERF_TYPE_HARDWARE,
				     .config = PERF_COUNT_HW_INSTRUCTIONS,
				     .user_only = true };
	struct perf_event_attr attributes = event_attributes(&event);
	auto_close int fd = perf_event_open(&attributes, 0, -1, -1);

	checkup->checks[checkup->count++] = (struct check){
		.name = "pmu",
		.detail = "hardware events for --counter and stat",
		.remedy = event_refusal(&event, -fd),
		.state = state_of(fd >= 0),
	};
}

static void check_tracepoints(struct checkup *checkup)
{
	auto_close int events = tracepoints_open_events(&checkup->tracepoint_obstacle);

	checkup->checks[checkup->count++] = (struct check){
		.name = "tracepoints",
		.detail = "reading their formats, for --state tracepoint:CATEGORY:NAME",
		.remedy = checkup->tracepoint_obstacle.message,
		.state = state_of(events >= 0),
	};
}

int checkup_run(struct checkup *checkup, struct error *err)
{
	struct kernel_features features;
	int status = features_detect(&features, err);

	if (status)
		return status;
	*checkup = (struct checkup){
		.link_kind = link_kind_name(features_best_link(&features)),
		.capabilities = features_expect_multi_links(&features) ? with_multi_links
								       : with_perf_events,
		.other_user_capabilities = for_other_users,
	};
	check_privileges(checkup);
	check_features(checkup, &features);
	check_programs(checkup, &features);
	check_bts(checkup);
	check_pmu(checkup);
	check_tracepoints(checkup);
	return 0;
}
