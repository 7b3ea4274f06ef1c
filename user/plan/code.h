/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "plan/site.h"
#include "symbols/eh_frame.h"
#include "symbols/imports.h"
#include "symbols/object.h"
#include "symbols/symbols.h"

/*
 * One file's machine code, with the tables that explain it. Fill in the borrowed tables, leave the
 * rest zero, and keep it for as long as the file is planned: it caches a scan of the whole file.
 */
struct code {
	const struct object *object;
	const struct symbols *symbols;
	const struct eh_frame *frames;
	const struct imports *imports;
	bool go_register_abi; /* as in struct languages */

	struct landings *landings;
};

/* `chunk.bytes` is NULL if it cannot be read. Returns 0, or a negative errno to stop. */
typedef int chunk_visitor(void *context, struct code_span chunk);

/*
 * Reads all the code without keeping it. Chunks overlap, so that each instruction is whole in one.
 * Returns 0, -ENOMEM, or what stopped it.
 */
int code_visit_chunks(const struct code *code, chunk_visitor *visit, void *context);

/* Frees the cache. */
void code_release(struct code *code);

/* Up to `size` bytes of code from `address` on; empty if there is no code there. */
struct code_span code_bytes(const struct code *code, uint64_t address, uint64_t size);

/* Proves nothing about whether an instruction starts there. */
bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction);

/* The function or cold part around the address, by symbol size or else by FDE. */
bool code_extent(const struct code *code, uint64_t address, struct address_range *extent);

/*
 * Decodes the function around `address` from its start, and gives the instruction that covers the
 * address. This confirms a candidate from a scan. False if no function is known there, or if it
 * cannot be decoded that far.
 */
bool code_instruction_covering(const struct code *code, uint64_t address,
			       struct instruction *instruction);

/* Looks through PLT stubs and GOT slots. */
struct destination code_destination(const struct code *code, const struct instruction *branch);

/* The address in this file that a word of data holds once the file is loaded, or 0. */
uint64_t code_read_pointer(const struct code *code, uint64_t address);

/* The fixed address that an instruction puts in a register or in memory, or 0. */
uint64_t code_taken_address(const struct code *code, const struct instruction *instruction);

/*
 * Whether `part` lies where gcc would put the cold part of `function`: described right after it,
 * but placed before it.
 */
bool code_may_be_cold_part(const struct code *code, const struct fde *function,
			   const struct fde *part);
