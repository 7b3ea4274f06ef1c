/* SPDX-License-Identifier: MIT */
#pragma once

#include "stat/request.h"

/* A command with its parameters filled in. It owns all but the values in `params`. */
struct benchmark {
	char *name; /* unique */
	char *text;
	char **words;
	char **settings; /* of its environment */
	VEC(char **) prepares;
	const char *params[MAX_PARAMS]; /* NULL for each that it does not use */
	size_t template;
	size_t group; /* those that share it are compared */
};

typedef VEC(struct benchmark) benchmark_list;

/* Fails with -EINVAL for wrong usage. The caller frees the list either way. */
int matrix_expand(const struct stat_request *request, benchmark_list *list, struct error *err);
void matrix_free(benchmark_list *list);
