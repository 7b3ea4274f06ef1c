/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a row does not know. The bits are part of the capture format. */
enum row_flag {
	ROW_END_IS_UPPER_BOUND = 1 << 0,
	ROW_ENDED_AT_TAIL_JUMP = 1 << 1,
	ROW_PAIRING_UNCERTAIN = 1 << 2,
	/* The call changed threads, so its CPU, run-queue and blocked times are unknown. */
	ROW_CPU_UNKNOWN = 1 << 3,
};

/* The base columns, in the order of the capture format. */
struct row {
	int64_t sequence;
	int64_t tid;
	int64_t iteration;
	int64_t start_ns;
	int64_t end_ns;
	int64_t start_cpu_ns;
	int64_t end_cpu_ns;
	int64_t raised;
	int64_t pid;
	int64_t depth; /* probed calls open around this one */
	int64_t runqueue_ns;
	int64_t blocked_ns;
	int64_t return_value; /* unknown if the call raised or its end was not seen */
	int64_t flags;
};

#define ROW_COLUMNS (sizeof(struct row) / sizeof(int64_t))
#define ROW_FLAG_COUNT 4

/* In rings and files, a row's sample columns follow it. */
static inline const int64_t *row_samples(const struct row *row)
{
	return (const int64_t *)(row + 1);
}

static inline size_t row_size(size_t samples)
{
	return sizeof(struct row) + samples * sizeof(int64_t);
}

/* Meaningful only if row_knows_wall(). */
static inline int64_t row_wall_ns(const struct row *row)
{
	return (int64_t)((uint64_t)row->end_ns - (uint64_t)row->start_ns);
}

static inline int64_t row_cpu_ns(const struct row *row)
{
	return (int64_t)((uint64_t)row->end_cpu_ns - (uint64_t)row->start_cpu_ns);
}

static inline bool row_knows_wall(const struct row *row)
{
	const int64_t doubts =
		ROW_END_IS_UPPER_BOUND | ROW_ENDED_AT_TAIL_JUMP | ROW_PAIRING_UNCERTAIN;

	return !(row->flags & doubts) && row->start_ns >= 0 && row->end_ns >= row->start_ns;
}

/* Also says whether the run-queue and blocked times are known. */
static inline bool row_knows_cpu(const struct row *row)
{
	return row_knows_wall(row) && !(row->flags & ROW_CPU_UNKNOWN) && row->start_cpu_ns >= 0 &&
	       row->end_cpu_ns >= row->start_cpu_ns;
}

static inline bool row_knows_return_value(const struct row *row)
{
	return !row->raised && !(row->flags & (ROW_END_IS_UPPER_BOUND | ROW_ENDED_AT_TAIL_JUMP));
}

/* The bits after the row's own flags each say that one sample column could not be read. */
#define ROW_SAMPLE_FLAG_COUNT 12

static inline bool row_knows_sample(const struct row *row, size_t sample)
{
	return sample >= ROW_SAMPLE_FLAG_COUNT || !(row->flags >> (ROW_FLAG_COUNT + sample) & 1);
}

/* Room for a row and the most samples that uprof records. */
struct wide_row {
	struct row base;
	int64_t samples[ROW_SAMPLE_FLAG_COUNT];
};
