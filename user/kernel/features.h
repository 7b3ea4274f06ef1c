/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum kernel_feature {
	FEATURE_BTF,
	FEATURE_BPF,
	FEATURE_PERF_UPROBES,
	FEATURE_UPROBE_MULTI,
	FEATURE_UPROBE_SESSION,
	FEATURE_URETPROBE_UNDER_SECCOMP,
	FEATURE_URETPROBE_ON_SHADOW_STACK,
	FEATURE_SAMPLING_CLOCK,
	FEATURE_CYCLES,
	FEATURE_COUNT,
};

enum link_kind {
	LINK_PERF_EVENT,
	LINK_UPROBE_MULTI,
	LINK_UPROBE_SESSION,
};

enum feature_state {
	FEATURE_MISSING,
	FEATURE_PRESENT,
	FEATURE_UNTRIED, /* trying it needs a privilege that we lack */
};

struct kernel_features {
	enum feature_state state[FEATURE_COUNT];
};

struct feature_description {
	const char *name; /* as in UPROF_DISABLE */
	const char *purpose;
	const char *remedy;
};

const struct feature_description *feature_describe(enum kernel_feature feature);

/*
 * Finds each feature by trying it; those named in the environment's UPROF_DISABLE count as missing.
 * It forks, so call it before starting threads.
 */
int features_detect(struct kernel_features *features, struct error *err);

static inline bool features_have(const struct kernel_features *features,
				 enum kernel_feature feature)
{
	return features->state[feature] == FEATURE_PRESENT;
}

/* Fails, with the remedy, unless this kernel and our privileges allow tracing. */
int features_require_tracing(const struct kernel_features *features, struct error *err);
/* The same for `uprof doctor`, which must not be told to run itself. */
int features_find_obstacle(const struct kernel_features *features, struct error *err);

/* As tried or, without the privilege to try, as the kernel's release suggests. */
bool features_expect_multi_links(const struct kernel_features *features);

enum link_kind features_best_link(const struct kernel_features *features);
const char *link_kind_name(enum link_kind kind);
