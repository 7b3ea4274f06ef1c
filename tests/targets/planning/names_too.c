// SPDX-License-Identifier: MIT
#include "traced.h"

static TRACED long helper(long n)
{
	return n + 5;
}

TRACED long calls_other_helper(long n)
{
	return helper(n) + 1;
}
