/* SPDX-License-Identifier: MIT */
#pragma once

#include "arch/arch.h"
#include "plan/callee.h"
#include "plan/query.h"

/* Lays out the two lists of a function from the queries that match it. */

typedef VEC(const struct query *) query_list;

struct compiled {
	struct sampling sampling;
	VEC(const char *) warnings;  /* constant strings */
	const struct query *culprit; /* after -EINVAL */
};

/* Fails with -EINVAL if a query does not fit. Free the result either way. */
int sampling_compile(const query_list *queries, const struct callee *callee,
		     struct compiled *compiled, struct error *err);
void compiled_free(struct compiled *compiled);
void sampling_free(struct sampling *sampling);

/* What the entry probe must find as the caller left it. */
register_set sampling_registers(const struct sampling *sampling);
bool sampling_reads_memory(const struct sampling *sampling);
