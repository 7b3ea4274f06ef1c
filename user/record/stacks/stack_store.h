/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "capture/recording.h"
#include "symbols/eh_frame.h"

/*
 * Takes unwound stacks, keeps them in bounded memory, names their frames and writes the section
 * "stacks". What has no room is counted, so adding cannot fail.
 */
struct stack_store;

/* Of a deeper stack the innermost are kept, and it does not count as whole. */
#define STACK_MAX_FRAMES 512

/* In place of a file's number. The address is then the process's own. */
#define STACK_FILE_GENERATED 0 /* executable memory that is no ELF file: JIT code */
#define STACK_FILE_UNKNOWN 1   /* no known mapping, or a file that could not be opened */

struct stack_frame {
	uint64_t address; /* the file's own, as nm prints them */
	uint32_t file;	  /* from stack_store_add_file() */
	/* Unadjusted. False for the innermost frame, and for one that a signal interrupted. */
	bool is_return_address;
};

struct stack_sample {
	int64_t time_ns; /* CLOCK_MONOTONIC; samples may come out of order */
	pid_t pid;
	pid_t tid;
	const struct stack_frame *frames; /* innermost first; there may be none */
	size_t frame_count;
	bool is_whole;	/* it reaches the thread's outermost frame */
	bool in_kernel; /* the frames are then where the thread entered it */
};

/* The strings are literals. */
struct stack_source {
	const char *event;  /* "cycles" or "cpu-clock" */
	const char *unwind; /* "auto", "fp" or "dwarf" */
	uint64_t frequency_hz;
};

/* NULL without memory. */
struct stack_store *stack_store_create(void);
void stack_store_free(struct stack_store *store);

/*
 * Once for each file, before a frame names it. Both are borrowed until stack_store_free(), and
 * `frames` may be NULL. Debug files are sought in the root of process `pid`. Returns the file's
 * number, or STACK_FILE_UNKNOWN without memory.
 */
uint32_t stack_store_add_file(struct stack_store *store, const struct object *object,
			      const struct eh_frame *frames, pid_t pid);

/*
 * The process's later samples are of another program: it has exec'd or exited. Call it in order
 * with its samples.
 */
void stack_store_end_program(struct stack_store *store, pid_t pid);

/* A thread's name from now on. That of a thread never named is read from /proc. */
void stack_store_name_thread(struct stack_store *store, pid_t tid, const char *name);

void stack_store_add(struct stack_store *store, const struct stack_sample *sample);

/* Samples that were due and never came. `cause` is a literal that ends "N samples were lost: ". */
void stack_store_count_lost(struct stack_store *store, const char *cause, uint64_t count);

/* Stored, and shown by every report. The text is copied, and a repeat is ignored. */
void stack_store_warn(struct stack_store *store, const char *text);

/*
 * Call it each time the reader wakes, after the rows have been drained. It follows the names of
 * generated code, and sets aside the samples of the slowest calls.
 */
void stack_store_run(struct stack_store *store, const struct recording *recording, int64_t now_ns);

/* Names the frames and sets the section. More samples may be added afterwards. */
int stack_store_save(struct stack_store *store, const struct stack_source *source,
		     struct recording *recording, struct error *err);
