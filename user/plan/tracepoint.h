/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/sampling.h"

/* A state whose source is a tracepoint, compiled against the tracepoint's format. */
struct planned_tracepoint {
	uint32_t id;
	struct compiled compiled; /* it has only an entry list, and one mark */
	struct tep_handle *parser;
	const struct tep_print_flag_sym *value_names;
};

/* CATEGORY:NAME, borrowed from the request. */
const char *tracepoint_name(const struct probe_request *request);

/* Fails with -EINVAL for what no format could make right. */
int tracepoint_check_syntax(const struct probe_request *request, struct error *err);

/* `index` is the request's number. Free the result either way. */
int tracepoint_plan(const struct probe_request *request, size_t index, const char *format,
		    struct planned_tracepoint *planned, struct error *err);
void tracepoint_free(struct planned_tracepoint *planned);

/* What the kernel prints for this --value, such as TCP_LISTEN; or NULL. */
const char *tracepoint_value_name(const struct planned_tracepoint *planned, int64_t value);
