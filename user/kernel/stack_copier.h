/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/stack_events.h"
#include "kernel/tracer.h"

/* The BPF program that copies the stacks of traced threads, and its buffers. */
struct stack_copier;

struct stack_copier_options {
	uint64_t program_inode;	   /* to sample whatever runs this; 0 for the tracer's processes */
	bool frame_pointers_alone; /* follow their chain, and copy no pages */
	uint64_t buffer_bytes;	   /* as for buffers_create() */
};

/* One sample, in place in its buffer. */
struct stack_copy {
	const struct stack_head *head;
	const struct stack_chain *chain; /* or NULL */
	const struct stack_page
		*pages[MAX_STACK_PAGES + MAX_SIGNAL_STACK_PAGES + MAX_FAR_STACK_PAGES];
	size_t page_count;
};

/* Returns false to leave the later samples for another time. */
typedef bool stack_copy_handler(void *context, const struct stack_copy *copy);

/* Free it after a failure too. */
int stack_copier_open(const struct tracer *tracer, const struct stack_copier_options *options,
		      struct stack_copier **opened, struct error *err);
void stack_copier_free(struct stack_copier *copier);

/* Both stay the copier's. The second is readable when a buffer has filled some way. */
int stack_copier_program(const struct stack_copier *copier);
int stack_copier_descriptor(const struct stack_copier *copier);

/* Hands over the samples from before `until_ns`, oldest first. */
void stack_copier_drain(struct stack_copier *copier, int64_t until_ns, stack_copy_handler *handler,
			void *context);

/* Since it was opened. */
struct stack_losses stack_copier_losses(const struct stack_copier *copier);

/* False unless all 8 bytes were copied. */
bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word);
