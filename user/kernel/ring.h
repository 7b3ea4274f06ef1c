/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Reads a BPF ring buffer in place. libbpf's reader hands records over one ring at a time, which
 * would take a copy and a sort to put in order.
 */
struct ring {
	int fd; /* borrowed */
	size_t bytes;
	unsigned long *shared_tail;
	const unsigned long *shared_head;
	const char *data;
	unsigned long tail;
	unsigned long head; /* as of ring_refresh() */
};

/* Records must be smaller than two pages. Returns 0 or a negative errno. */
int ring_map(struct ring *ring, int fd, size_t bytes);
void ring_unmap(struct ring *ring);

static inline void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(ring->shared_head, __ATOMIC_ACQUIRE);
}

static inline bool ring_is_empty(const struct ring *ring)
{
	return ring->tail == ring->head;
}

/* The oldest record; NULL if there is none, or if it is still being written. */
static inline const void *ring_peek(const struct ring *ring)
{
	const char *header = ring->data + (ring->tail & (ring->bytes - 1));

	if (ring_is_empty(ring) ||
	    (__atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT))
		return NULL;
	return header + BPF_RINGBUF_HDR_SZ;
}

/* `record` is what ring_peek() gave. */
static inline void ring_skip(struct ring *ring, const void *record)
{
	uint32_t bytes = *(const uint32_t *)((const char *)record - BPF_RINGBUF_HDR_SZ);

	ring->tail += (BPF_RINGBUF_HDR_SZ + bytes + 7) & ~7UL;
}

/* As ring_peek(), but skips records that are still being written. For a copy of the ring. */
static inline const void *ring_peek_past_busy(struct ring *ring)
{
	while (!ring_is_empty(ring)) {
		const char *header = ring->data + (ring->tail & (ring->bytes - 1));
		uint32_t bytes = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		if (!(bytes & BPF_RINGBUF_BUSY_BIT))
			return header + BPF_RINGBUF_HDR_SZ;
		ring->tail += (BPF_RINGBUF_HDR_SZ + (bytes & ~BPF_RINGBUF_BUSY_BIT) + 7) & ~7UL;
	}
	return NULL;
}

/* Gives the space of skipped records back to the kernel. */
static inline void ring_release(struct ring *ring)
{
	__atomic_store_n(ring->shared_tail, ring->tail, __ATOMIC_RELEASE);
}
