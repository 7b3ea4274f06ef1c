// SPDX-License-Identifier: MIT
#include <string.h>

#include "plan/plan.h"

const char *return_method_name(enum return_method method)
{
	return method == METHOD_URETPROBE ? "uretprobe" : "sites";
}

const char *return_policy_name(enum return_policy policy)
{
	static const char *const names[] = {
		[RETURNS_AUTO] = "auto",
		[RETURNS_PROVEN] = "proven",
		[RETURNS_URETPROBE] = "uretprobe",
		[RETURNS_SITES] = "sites",
	};

	return names[policy];
}

int parse_return_policy(const char *text, enum return_policy *policy, struct error *err)
{
	for (enum return_policy each = RETURNS_AUTO; each <= RETURNS_SITES; each++) {
		if (!strcmp(text, return_policy_name(each))) {
			*policy = each;
			return 0;
		}
	}
	return fail(err, -EINVAL, "'%s' is no method; choose auto, proven, uretprobe or sites",
		    text);
}
