/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/clock.h"
#include "base/intmap.h"
#include "capture/format.h"
#include "capture/reader.h"
#include "capture/recording.h"
#include "capture/thread_intervals.h"

/*
 * The stack samples of one capture, as they are recorded and as they are read. Tables refer to each
 * other by index, and every field that names text is an index into `strings`.
 */

/* With the frames that stand for the kernel and for missing callers. */
#define STACK_MAX_DEPTH 514
#define STACK_MAX_PLACES 64

/* Index 0 of each table. */
#define STACK_NO_TEXT 0
#define STACK_NO_FILE 0
#define STACK_ROOT 0
#define STACK_OTHER_THREADS 0

/* The numbers are part of the capture format. */
enum code_kind {
	CODE_KIND_SYMBOL,
	CODE_KIND_UNNAMED, /* an entry of a stripped file's unwind table */
	CODE_KIND_INLINED,
	CODE_KIND_GENERATED,
	/* The rest are no functions. */
	CODE_KIND_OTHER,
	CODE_KIND_KERNEL,
	CODE_KIND_UNKNOWN_CALLERS, /* the outermost frame of a stack that is not whole */
	CODE_KIND_NOT_KEPT,	   /* frames that there was no room for */
	CODE_KIND_COUNT,
};

struct stack_file {
	uint32_t path;
	uint32_t build_id;
};

struct stack_function {
	uint64_t address; /* of its entry, for a symbol or an unwind table's entry; else 0 */
	uint32_t name;
	uint32_t symbol;
	uint32_t file;
	enum code_kind kind;
};

struct stack_place {
	uint32_t function;
	uint32_t source;
	uint32_t line;
	uint32_t function_line;
};

/* Its places run innermost first: all but the last are inlined. */
struct stack_location {
	uint64_t address; /* the file's own; in a caller, the last byte of the call */
	uint32_t file;
	uint32_t first_place;
	uint32_t place_count;
};

/* A stack is its innermost node. */
struct stack_node {
	uint32_t parent; /* lower than the node's own index */
	uint32_t location;
};

struct stack_thread {
	uint32_t pid;
	uint32_t tid;
	uint32_t name;
	uint32_t process_name;
};

struct stack_total {
	uint32_t thread;
	uint32_t node;
	uint64_t samples;
};

struct stack_moment {
	int64_t time_ns;
	uint32_t thread;
	uint32_t node;
};

struct stack_loss {
	uint32_t cause;
	uint64_t samples;
};

typedef VEC(struct stack_total) stack_total_list;

/* All zeroes is one that can only be freed. */
struct stack_data {
	uint32_t event;
	uint32_t unwind;
	uint64_t frequency_hz;
	bool excludes_kernel;
	VEC(struct stack_loss) losses;
	VEC(uint32_t) warnings;

	VEC(char *) strings; /* valid UTF-8, which may hold control codes */
	VEC(struct stack_file) files;
	VEC(struct stack_function) functions;
	VEC(struct stack_place) places;
	VEC(struct stack_location) locations;
	VEC(struct stack_node) nodes;
	VEC(struct stack_thread) threads;
	stack_total_list totals; /* of every sample */

	/* Every sample from `timeline_from_ns` on, and before it those in `kept_intervals`. */
	VEC(struct stack_moment) timeline;
	int64_t timeline_from_ns;
	thread_interval_list kept_intervals;

	struct intmap string_by_hash;
	uint64_t string_bytes;
};

/* Adds entry 0 of the tables that have one. Returns 0 or -ENOMEM. */
int stack_data_init(struct stack_data *data);
void stack_data_free(struct stack_data *data);

/* The index of any bytes, or STACK_NO_TEXT for NULL and where there is no room. */
uint32_t stack_data_intern(struct stack_data *data, const char *text);

/* A repeat is ignored. */
void stack_data_warn(struct stack_data *data, const char *text);

static inline const char *stack_text(const struct stack_data *data, uint32_t index)
{
	return data->strings.items[index];
}

/* The CPU time that a sample stands for. */
static inline uint64_t stack_period_ns(const struct stack_data *data)
{
	return NS_PER_SECOND / data->frequency_hz;
}

/* Orders the timeline, and sets the section. Returns 0 or -ENOMEM. */
int stack_data_write(struct stack_data *data, struct recording *recording);

/* Every index is checked. The capture must have the section. Free `data` either way. */
int stack_data_read(const struct capture *capture, struct stack_data *data, struct error *err);

bool capture_has_stacks(const struct capture *capture);

/* Whether the timeline has every sample that was taken in this interval. */
static inline bool stack_timeline_covers(const struct stack_data *data,
					 struct thread_interval interval)
{
	return interval.start_ns >= data->timeline_from_ns ||
	       thread_intervals_hold(&data->kept_intervals, interval);
}
