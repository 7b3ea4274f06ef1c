/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"
#include "stat/request.h"

struct stat_settings {
	struct stat_request request;
	bool names_lead; /* the first --name came before the first -c */
	const char *waiting_name;
	bool cpu_given;
	char isolated_cpu[16];
	VEC(char *) copies; /* of lists that were cut into items */
	const char *output;
	bool json;
};

extern const struct option_group stat_option_groups[];

/* Fills in defaults, and checks what no one option can. */
int stat_settings_complete(struct stat_settings *settings, const struct operands *operands,
			   struct error *err);
void stat_settings_free(struct stat_settings *settings);
