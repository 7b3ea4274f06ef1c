// SPDX-License-Identifier: MIT
#include "capture/observer_errors.h"

#include <string.h>

#include "base/cleanup.h"

static const struct observer_error errors[] = {
	{ "bufferFull", .text = "a call found the buffer full" },
	{ "nestedTooDeep", .text = "calls were nested too deep" },
	{ "tooManyOpen", .text = "too many calls were open" },
	{ "noThreadState", .text = "a thread could not be tracked" },
	{ "codeUnjudged", .text = "a call came just after new code was loaded" },
	{ "unsafeThread", .text = "a return could not be probed" },
	{ "probesChanged", .text = "probes changed during a call" },
	{ "cutByBudget", .text = "a pause cut a call" },
	{ "endNotSeen", .text = "a call had no end" },
	{ "returnWithoutEntry", "a call that was already under way returned", .is_ordinary = true },
	{ "rowWithoutEntry", .text = "a row had no entry" },
	{ "processEventLost", .text = "a fork, exec or exit was missed" },
	{ "fileOverwritten", .text = "a file was about to be overwritten" },
	{ "processOnOldFile", .text = "a process was not traced" },
	{ "whereUnread", .text = "a filter could not be judged" },
	{ "filteredAtTailJump", .text = "a call of unknown length was filtered out" },
	{ "spanMarkLost", .text = "a mark was lost" },
	{ "markWithoutReturn", .text = "a mark's call did not return" },
	{ "spanEvicted", .text = "an open span was evicted" },
	{ "spanRestarted", .text = "a span began again" },
	{ "spanKeyUnread", .text = "a span's key was unknown" },
	{ "spanEndWithoutBegin", "an end found no open span", .is_ordinary = true },
	{ "spanCutByBudget", .text = "a pause cut a span" },
	{ "tracepointHitLost", .text = "a tracepoint's hit was lost" },
	{ "tracepointPassedOver", .text = "a tracepoint's hit was skipped" },
	{ "branchLost", .text = "a branch was lost" },
	{ "branchGap", .text = "branches went unrecorded for a while" },
	{ "edgeTableFull", .text = "the table of edges was full" },
};

struct observer_error observer_error_describe(const char *cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (!strcmp(cause, errors[i].cause))
			return errors[i];
	return (struct observer_error){ .cause = cause, .text = cause };
}
