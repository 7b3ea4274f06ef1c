// SPDX-License-Identifier: MIT
#include "record/session/options.h"

#include <stdio.h>

#include "base/text.h"
#include "record/target/target.h"

void record_name_program(const struct record_options *options, char *name, size_t size)
{
	const char *path = options->command ? options->command[0] : options->binary;

	if (options->pid)
		target_read_name(options->pid, name, size);
	else
		snprintf(name, size, "%s", path ? text_base_name(path) : "kernel");
}
