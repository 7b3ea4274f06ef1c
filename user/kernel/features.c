// SPDX-License-Identifier: MIT
#include "kernel/features.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "kernel/privileges.h"
#include "kernel/release.h"
#include "kernel/return_syscall.h"
#include "kernel/sampling_clock.h"
#include "kernel/uprobes.h"

struct feature {
	struct feature_description description;
	bool (*is_present)(void);
	bool needs_bpf_privilege;
};

/* Loads a program that calls `helper`, if any, on its context. */
static int load_trial_program(int attach_type, enum bpf_func_id helper)
{
	const struct bpf_insn instructions[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	size_t skipped = helper == BPF_FUNC_unspec;

	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", instructions + skipped,
			     ARRAY_SIZE(instructions) - skipped, &options);
}

static bool has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

/* "bpf: Add bpf_get_attach_cookie() BPF helper to access bpf_cookie value" is the newest need. */
static bool has_bpf(void)
{
	auto_close int program = load_trial_program(0, BPF_FUNC_get_attach_cookie);

	return program >= 0;
}

/* Links to a directory, which a kernel that knows the link type refuses with EBADF. */
static int try_link(int attach_type, pid_t pid)
{
	auto_close int program = load_trial_program(attach_type, BPF_FUNC_unspec);
	const uint64_t offset = 0;
	const struct uprobe_request request = {
		.program = program,
		.path = "/",
		.offsets = &offset,
		.count = 1,
		.pid = pid,
	};

	return program < 0 ? program : uprobes_link_many(&request, attach_type);
}

/* "bpf: fix multi-uprobe PID filtering logic" also made a negative pid an EINVAL. */
static bool has_uprobe_multi(void)
{
	return try_link(ATTACH_UPROBE_MULTI, 0) == -EBADF &&
	       try_link(ATTACH_UPROBE_MULTI, -1) == -EINVAL;
}

/* "bpf: Add support for uprobe multi session attach" */
static bool has_uprobe_session(void)
{
	return try_link(ATTACH_UPROBE_SESSION, 0) == -EBADF;
}

static bool has_perf_uprobes(void)
{
	return uprobes_perf_type() >= 0;
}

static const struct feature features_known[FEATURE_COUNT] = {
	[FEATURE_BTF] = { { "btf", "kernel type information, which the BPF programs need",
			    "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and have /sys mounted" },
			  has_btf,
			  false },
	[FEATURE_BPF] = { { "bpf", "BPF tracing programs with attach cookies",
			    "use Linux 5.15 or later with CONFIG_BPF_EVENTS=y; in a container, allow the bpf system call and use the host's user namespace" },
			  has_bpf,
			  true },
	[FEATURE_PERF_UPROBES] = { { "perf_uprobes", "uprobes as perf events, the fallback",
				     "use a kernel built with CONFIG_UPROBE_EVENTS=y, and have /sys mounted" },
				   has_perf_uprobes,
				   false },
	[FEATURE_UPROBE_MULTI] = { { "uprobe_multi", "many probes on one link, quick to detach",
				     "use Linux 6.10 or later (or 6.6.35); without it, detaching takes about 0.1 s a probe and tracing needs CAP_SYS_ADMIN" },
				   has_uprobe_multi,
				   true },
	[FEATURE_UPROBE_SESSION] = { { "uprobe_session",
				       "declining a uretprobe while a new library is judged",
				       "use Linux 6.13 or later, or --returns proven for programs that load libraries late" },
				     has_uprobe_session,
				     true },
	[FEATURE_URETPROBE_UNDER_SECCOMP] = { { "uretprobe_seccomp",
						"uretprobes in processes with a seccomp filter",
						"use Linux 6.14 or later (or 6.12.14); until then such processes get the slower exit sites" },
					      uretprobe_survives_seccomp,
					      false },
	[FEATURE_URETPROBE_ON_SHADOW_STACK] = { { "uretprobe_shadow_stack",
						  "uretprobes in processes with a shadow stack",
						  "use Linux 6.11 or later; until then such processes get the slower exit sites" },
						uretprobe_uses_syscall,
						false },
	[FEATURE_SAMPLING_CLOCK] = { { "sampling_clock", "perf events on every CPU, for --sample",
				       "run as root, or with CAP_PERFMON (and CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2); in a container, allow perf_event_open" },
				     sampling_clock_is_allowed,
				     true },
	[FEATURE_CYCLES] = { { "cycles", "a cycle counter, for --sample",
			       "give the machine a PMU; without one, a timer takes the samples" },
			     sampling_clock_has_cycles,
			     true },
};

const struct feature_description *feature_describe(enum kernel_feature feature)
{
	return &features_known[feature].description;
}

static int disable_named(struct kernel_features *features, const char *list, struct error *err)
{
	while (*list) {
		size_t length = strcspn(list, ",");
		int feature = 0;

		while (feature < FEATURE_COUNT &&
		       (strncmp(list, feature_describe(feature)->name, length) ||
			feature_describe(feature)->name[length]))
			feature++;
		if (feature == FEATURE_COUNT)
			return fail(
				err, -EINVAL,
				"UPROF_DISABLE names '%.*s', which is no feature; use the names that 'uprof doctor' shows without it",
				(int)length, list);
		features->state[feature] = FEATURE_MISSING;
		list += length + (list[length] == ',');
	}
	return 0;
}

int features_detect(struct kernel_features *features, struct error *err)
{
	const char *disabled = getenv("UPROF_DISABLE");
	bool privileged = privileges_allow_bpf();
	int status;

	for (int i = 0; i < FEATURE_COUNT; i++) {
		if (features_known[i].needs_bpf_privilege && !privileged)
			features->state[i] = FEATURE_UNTRIED;
		else if (features_known[i].is_present())
			features->state[i] = FEATURE_PRESENT;
		else
			features->state[i] = FEATURE_MISSING;
	}
	status = disable_named(features, disabled ? disabled : "", err);
	if (features->state[FEATURE_UPROBE_MULTI] == FEATURE_MISSING)
		features->state[FEATURE_UPROBE_SESSION] = FEATURE_MISSING;
	return status;
}

static int fail_missing(enum kernel_feature feature, struct error *err)
{
	const struct feature_description *description = feature_describe(feature);
	struct utsname system = { 0 };

	uname(&system);
	return fail(err, -ENOTSUP, "this kernel (%s) does not give us %s (%s); %s", system.release,
		    feature == FEATURE_BTF ? "BTF" : description->name, description->purpose,
		    description->remedy);
}

int features_find_obstacle(const struct kernel_features *features, struct error *err)
{
	if (!privileges_allow_bpf())
		return fail(
			err, -EPERM,
			"no privilege to load BPF programs; run as root (sudo), or with CAP_BPF and CAP_PERFMON");
	if (!features_have(features, FEATURE_BTF))
		return fail_missing(FEATURE_BTF, err);
	if (!features_have(features, FEATURE_BPF))
		return fail_missing(FEATURE_BPF, err);
	if (features_have(features, FEATURE_UPROBE_MULTI))
		return 0;
	if (!features_have(features, FEATURE_PERF_UPROBES))
		return fail_missing(FEATURE_PERF_UPROBES, err);
	if (!privileges_have(CAP_SYS_ADMIN))
		return fail(
			err, -EPERM,
			"without uprobe_multi links this kernel needs CAP_SYS_ADMIN to place probes; run as root (sudo), or grant it");
	return 0;
}

int features_require_tracing(const struct kernel_features *features, struct error *err)
{
	int status = features_find_obstacle(features, err);

	if (status == -EPERM)
		return fail(err, status, "%s ('uprof doctor' tells more)", err->message);
	return status;
}

bool features_expect_multi_links(const struct kernel_features *features)
{
	if (features->state[FEATURE_UPROBE_MULTI] == FEATURE_UNTRIED)
		return release_is_at_least(6, 10);
	return features_have(features, FEATURE_UPROBE_MULTI);
}

enum link_kind features_best_link(const struct kernel_features *features)
{
	if (features_have(features, FEATURE_UPROBE_SESSION))
		return LINK_UPROBE_SESSION;
	return features_have(features, FEATURE_UPROBE_MULTI) ? LINK_UPROBE_MULTI : LINK_PERF_EVENT;
}

const char *link_kind_name(enum link_kind kind)
{
	static const char *const names[] = {
		[LINK_PERF_EVENT] = "perf_event",
		[LINK_UPROBE_MULTI] = "uprobe_multi",
		[LINK_UPROBE_SESSION] = "uprobe_session",
	};

	return names[kind];
}
