// SPDX-License-Identifier: MIT
#include "record/stacks/frame_guides.h"

#include <sys/uio.h>

#include "arch/frames.h"
#include "base/hash.h"
#include "base/log.h"
#include "symbols/go_frames.h"
#include "symbols/language.h"

#define CACHE_BITS 13
/* How much code is read to find the shape of a frame. */
#define FILE_CODE_REACH 2048
#define SIGNAL_RETURN_BYTES 16
#define GENERATED_CODE_BYTES 32

struct file_tables {
	bool is_loaded;
	struct eh_frame *frames;
	go_function_list go_functions;
};

struct guide_key {
	uint64_t owner; /* a file, or an address space; never 0 */
	uint64_t address;
};

struct cached_guide {
	struct guide_key key;
	struct frame_guide guide;
};

struct frame_guides {
	VEC(struct file_tables) files; /* by number */
	struct frame_guide uncached;
	struct cached_guide cache[1 << CACHE_BITS];
};

struct frame_guides *frame_guides_create(void)
{
	return calloc(1, sizeof(struct frame_guides));
}

void frame_guides_free(struct frame_guides *guides)
{
	if (!guides)
		return;
	vec_for_each(tables, &guides->files) {
		eh_frame_free(tables->frames);
		vec_free(&tables->go_functions);
	}
	vec_free(&guides->files);
	free(guides);
}

static const struct file_tables *tables_of(struct frame_guides *guides,
					   const struct code_file *file)
{
	static const struct file_tables none;
	struct file_tables *tables;
	struct error err;

	while (guides->files.count <= file->number)
		if (vec_push(&guides->files, none))
			return &none;
	tables = &guides->files.items[file->number];
	if (tables->is_loaded || !file->object)
		return tables;
	tables->is_loaded = true;
	if (eh_frame_load(file->object, &tables->frames, &err))
		log_warning("stacks may be cut short: %s", err.message);
	if (object_is_go(file->object) &&
	    go_table_read(file->object, &tables->go_functions, &err)) {
		vec_free(&tables->go_functions);
		log_warning("stacks may be cut short: %s", err.message);
	}
	return tables;
}

const struct eh_frame *frame_guides_table(struct frame_guides *guides, const struct code_file *file)
{
	return tables_of(guides, file)->frames;
}

struct frame_row frame_row_of_size(int32_t bytes)
{
	struct frame_row row = { .base = CFA_SP, .offset = bytes + ARCH_WORD_BYTES };

	for (int i = 0; i < CFA_REGISTERS; i++)
		row.registers[i].kind = i == CFA_SP || i == CFA_FP ? RULE_SAME : RULE_UNKNOWN;
	row.registers[CFA_PC] =
		(struct register_rule){ .kind = RULE_AT_OFFSET, .value = -ARCH_WORD_BYTES };
	return row;
}

struct frame_row frame_row_by_frame_pointer(void)
{
	struct frame_row row = frame_row_of_size(ARCH_WORD_BYTES);

	row.base = CFA_FP;
	row.registers[CFA_FP] =
		(struct register_rule){ .kind = RULE_AT_OFFSET, .value = -2 * ARCH_WORD_BYTES };
	return row;
}

static struct frame_row signal_frame_row(void)
{
	struct frame_row row = { .base = CFA_SP, .is_signal_frame = true };

	for (int i = 0; i < CFA_REGISTERS; i++)
		row.registers[i] = (struct register_rule){ .kind = RULE_AT_OFFSET,
							   .value = arch_signal_frame_offset(i) };
	return row;
}

static void guide_by_code(struct frame_guide *guide, struct code_span code, uint64_t address)
{
	struct frame_shape shape = arch_read_frame(code, address);

	guide->source = shape.base == FRAME_UNDECIDED ? GUIDE_NONE : GUIDE_CODE;
	guide->uses_frame_pointer = shape.uses_frame_pointer;
	if (shape.base != FRAME_ON_STACK_POINTER) {
		guide->row = frame_row_by_frame_pointer();
		return;
	}
	guide->row = frame_row_of_size(shape.return_offset);
	if (shape.has_saved_frame_pointer)
		guide->row.registers[CFA_FP] = (struct register_rule){
			.kind = RULE_AT_OFFSET,
			.value = shape.frame_pointer_offset - (int32_t)guide->row.offset,
		};
}

/* As much as the file's code has of the bytes from `before` under the address to `after` over. */
static struct code_span code_around(const struct object *object, uint64_t address, size_t before,
				    size_t after, uint8_t *buffer)
{
	const struct address_range *range = object_code_at(object, address - !after);
	struct code_span code = { buffer, 0, address };

	if (!range)
		return code;
	before = address - range->start < before ? address - range->start : before;
	after = range->end - address < after ? range->end - address : after;
	code.address -= before;
	if (object_read(object, code.address, buffer, before + after))
		code.size = before + after;
	return code;
}

static void examine_call(struct frame_guide *guide, const struct file_tables *tables,
			 const struct object *object, uint64_t address)
{
	uint8_t bytes[2 * ARCH_LONGEST_INSTRUCTION];
	uint64_t slot;

	guide->can_be_returned_to = arch_ends_with_call(
		code_around(object, address, ARCH_LONGEST_INSTRUCTION, 0, bytes), &guide->callee);
	if (guide->callee &&
	    arch_read_plt_stub(code_around(object, guide->callee, 0, sizeof(bytes), bytes), &slot))
		guide->callee = 0;
	guide->callee_has_table =
		guide->callee && tables->frames && eh_frame_find(tables->frames, guide->callee);
}

static void guide_in_file(struct frame_guides *guides, const struct guide_request *request,
			  struct frame_guide *guide)
{
	const struct file_tables *tables = tables_of(guides, request->place.file);
	const struct object *object = request->place.file->object;
	uint64_t address = request->place.address;
	/* A call may be the last instruction of its function. */
	uint64_t inside = address - request->is_return_address;
	uint8_t bytes[2 * FILE_CODE_REACH];

	if (request->is_return_address)
		examine_call(guide, tables, object, address);
	/* Go and musl give this code no table. */
	if (arch_is_signal_return(code_around(object, address, 0, SIGNAL_RETURN_BYTES, bytes))) {
		*guide = (struct frame_guide){ GUIDE_TABLE, signal_frame_row(),
					       .can_be_returned_to = true };
	} else if (go_frame_row(object, &tables->go_functions, inside, &guide->row)) {
		guide->source = GUIDE_GO_TABLE;
		/* The runtime makes up calls, to start and to preempt a goroutine. */
		guide->can_be_returned_to = true;
	} else if (tables->frames && eh_frame_row(tables->frames, inside, &guide->row)) {
		guide->source = GUIDE_TABLE;
		guide->can_be_returned_to |= guide->row.is_signal_frame;
	} else {
		guide_by_code(guide,
			      code_around(object, address, FILE_CODE_REACH, FILE_CODE_REACH, bytes),
			      address);
	}
}

/* Few bytes are read: a JIT may since have reused them, and only its stubs lack frame pointers. */
static void guide_in_memory(const struct guide_request *request, struct frame_guide *guide)
{
	uint8_t bytes[GENERATED_CODE_BYTES];
	struct code_span code = { request->code, request->code_bytes, request->place.address };
	struct iovec ours = { bytes, sizeof(bytes) };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec theirs = { (void *)code.address, sizeof(bytes) };

	if (!code.size && request->place.kind == PLACE_GENERATED) {
		ssize_t size = process_vm_readv(request->tid, &ours, 1, &theirs, 1, 0);

		code.bytes = bytes;
		code.size = size > 0 ? size : 0;
	}
	guide_by_code(guide, code, code.address);
	guide->can_be_returned_to = request->place.kind == PLACE_GENERATED;
	if (!code.size)
		guide->source = GUIDE_UNREADABLE;
}

const struct frame_guide *frame_guides_find(struct frame_guides *guides,
					    const struct guide_request *request)
{
	const struct code_file *file = request->place.file;
	bool is_in_file = file && file->object;
	struct guide_key key = { .address = request->place.address };
	struct cached_guide *cached;

	if (!is_in_file &&
	    (request->place.kind != PLACE_GENERATED || !request->is_return_address)) {
		guides->uncached = (struct frame_guide){ 0 };
		guide_in_memory(request, &guides->uncached);
		guides->uncached.can_be_returned_to |= file != NULL;
		return &guides->uncached;
	}
	key.owner = is_in_file ? (uint64_t)file->number << 2 | request->is_return_address << 1 | 1
			       : address_space_id(request->space) << 1;
	cached = &guides->cache[(key.address + key.owner * HASH_MULTIPLIER) * HASH_MULTIPLIER >>
				(64 - CACHE_BITS)];
	if (cached->key.owner == key.owner && cached->key.address == key.address &&
	    cached->guide.source != GUIDE_UNREADABLE)
		return &cached->guide;
	*cached = (struct cached_guide){ .key = key };
	if (is_in_file)
		guide_in_file(guides, request, &cached->guide);
	else
		guide_in_memory(request, &cached->guide);
	return &cached->guide;
}
