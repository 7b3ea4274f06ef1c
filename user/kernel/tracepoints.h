/* SPDX-License-Identifier: MIT */
#pragma once

#include "kernel/tracer.h"

/*
 * Returns a descriptor of tracefs's `events` folder, or a negative errno. If tracefs is not
 * mounted, it comes from a mount that is attached nowhere and ends with the descriptor.
 */
int tracepoints_open_events(struct error *err);

/* `name` is CATEGORY:NAME. Returns text for the caller to free, or NULL with errno set. */
char *tracepoint_read_format(int events, const char *name);

/* Passes each CATEGORY:NAME. */
void tracepoints_visit(int events, void (*visit)(void *context, const char *name), void *context);

/* Runs the stored operations from `first` up to `end` at each hit. Returns the link. */
int tracepoint_attach(struct tracer *tracer, uint32_t id, uint32_t first, uint32_t end);

/* Hits that the kernel passed over as another BPF program was running; counted since Linux 6.7. */
uint64_t tracepoints_passed_over(const struct tracer *tracer);
