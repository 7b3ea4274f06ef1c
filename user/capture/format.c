// SPDX-License-Identifier: MIT
#include "capture/format.h"

#include "capture/state_format.h"

const char *const base_column_names[ROW_COLUMNS] = {
	"sequence",	    "nativeTid",      "iteration",   "startMonoNs", "endMonoNs",
	"startThreadCpuNs", "endThreadCpuNs", "raised",	     "pid",	    "depth",
	"runqueueNs",	    "blockedNs",      "returnValue", "flags",
};

const char *const row_flag_names[ROW_FLAG_COUNT] = {
	"endIsUpperBound",
	"endedAtTailJump",
	"pairingUncertain",
	"cpuUnknown",
};

const char *const function_kind_names[KIND_SPAN + 1] = { "function", "step", "cycle", "span" };

const char *const sample_kind_names[SAMPLE_KIND_STRING + 1] = { "signed", "unsigned", "string" };

const char *const state_count_keys[STATE_COUNTS] = {
	[STATE_HITS_UNUSABLE] = "unusable",
	[STATE_STAYS_OPEN] = "open",
	[STATE_STAYS_UNCERTAIN] = "uncertain",
	[STATE_STAYS_EVICTED] = "evicted",
	[STATE_STAYS_ENDED_WITH_PROCESS] = "endedWithProcess",
	[STATE_HITS] = "hits",
	[STATE_STAYS_ONLY_OVERALL] = "onlyOverall",
	[STATE_STAYS_IN_OTHER] = "inOther",
	[STATE_ROWS_DROPPED] = "rowsDropped",
};
