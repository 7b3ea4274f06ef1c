// SPDX-License-Identifier: MIT
#include "arch/shadow_stack.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

bool arch_offers_shadow_stacks(void)
{
	auto_fclose FILE *cpus = fopen("/proc/cpuinfo", "re");
	auto_free char *line = NULL;
	size_t size = 0;

	while (cpus && getline(&line, &size, cpus) > 0)
		if (text_starts_with(line, "flags"))
			return strstr(line, " user_shstk");
	return true;
}
