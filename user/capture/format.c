// SPDX-License-Identifier: MIT
#include "capture/format.h"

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
