/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/events.h"

/* The per-CPU ring buffers, read as one stream. */
struct buffers;

typedef void record_handler(void *context, const struct record_head *record);

/* `bytes` is each buffer's size, rounded up to a power of two; 0 picks one for this machine. */
int buffers_create(uint64_t bytes, struct buffers **created, struct error *err);
void buffers_free(struct buffers *buffers);

/* How much a buffer should gather before the reader is woken: a power of two. */
size_t buffers_wakeup_bytes(const struct buffers *buffers);

/* CPUs that are offline now share the buffer of one that is not. */
int buffers_cpu_slots(const struct buffers *buffers);
int buffers_fd_for_cpu(const struct buffers *buffers, int cpu);

/* Puts each CPU's buffer into `rings`, a BPF array of maps. */
int buffers_install(const struct buffers *buffers, int rings);

/* For a reader of other records than buffers_drain() knows. */
struct ring *buffers_rings(const struct buffers *buffers, int *count);

/* Makes `epoll` report, with `tag`, each time the kernel side asks for the reader. */
int buffers_watch(const struct buffers *buffers, int epoll, uint32_t tag);

/*
 * Hands over the records that ended by `until_ns`, in order of their ends. One whose thread was
 * preempted between reading the clock and writing it can still come late.
 */
void buffers_drain(struct buffers *buffers, uint64_t until_ns, record_handler *handler,
		   void *context);

/* Shows the records that wait, in no order, and leaves them. A drain's handler may call it. */
void buffers_peek(const struct buffers *buffers, record_handler *handler, void *context);
