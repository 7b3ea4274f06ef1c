// SPDX-License-Identifier: MIT
/* Lists of operations, and the slots that carry values between them. */
#include <string.h>

#include "plan/compiler.h"

void emit_to(struct compiler *compiler, operation_list *list, struct operation operation)
{
	if (vec_push(list, operation))
		compiler->out_of_memory = true;
}

void emit_all(struct compiler *compiler, operation_list *list, const operation_list *operations)
{
	vec_for_each(operation, operations)
		emit_to(compiler, list, *operation);
}

static bool is_register_value(const operation_list *code)
{
	if (!code->count || code->count > 2 || code->items[0].code != OP_REGISTER)
		return false;
	return code->count == 1 || (code->items[1].code == OP_NARROW && !code->items[1].value);
}

void emit_statement(struct compiler *compiler, operation_list *list, const operation_list *code,
		    struct operation ending)
{
	if (ending.code == OP_STORE && is_register_value(code)) {
		bool is_narrowed = code->count > 1;

		ending.code = OP_STORE_REGISTER;
		ending.number = code->items[0].number;
		ending.value = is_narrowed ? code->items[1].number : 64;
		ending.is_signed = is_narrowed && code->items[1].is_signed;
	} else {
		emit_all(compiler, list, code);
	}
	emit_to(compiler, list, ending);
}

void emit_load(struct compiler *compiler, int64_t offset, uint8_t bytes)
{
	operation_list *code = &compiler->code;

	if (code->count >= 2 && code->items[code->count - 1].code == OP_ADD &&
	    code->items[code->count - 2].code == OP_CONSTANT) {
		code->count -= 2;
		offset = (int64_t)((uint64_t)offset + code->items[code->count].value);
	}
	emit(compiler, OP_LOAD, .number = bytes, .value = offset);
}

void emit_landing(struct compiler *compiler, size_t jump)
{
	if (jump < compiler->code.count)
		compiler->code.items[jump].value = (int64_t)(compiler->code.count - jump - 1);
}

uint8_t compiler_take_slots(struct compiler *compiler, size_t count)
{
	compiler->slots_used += count;
	return compiler->slots_used - count;
}

static const struct kept_value *find_kept(const kept_list *kept, const operation_list *code)
{
	vec_for_each(value, kept)
		if (value->code.count == code->count &&
		    !memcmp(value->code.items, code->items, code->count * sizeof(*code->items)))
			return value;
	return NULL;
}

/* Returns whether the value is a new one, which then has `slot`. */
static bool move_to_slot(struct compiler *compiler, size_t start, kept_list *kept,
			 operation_list *statements, uint8_t slot)
{
	const struct kept_value *earlier;
	struct kept_value fresh = { .slot = slot };

	for (size_t i = start; i < compiler->code.count; i++)
		emit_to(compiler, &fresh.code, compiler->code.items[i]);
	earlier = fresh.code.count ? find_kept(kept, &fresh.code) : NULL;
	compiler->code.count = start;
	emit(compiler, OP_SLOT, .slot = earlier ? earlier->slot : slot);
	if (earlier || vec_push(kept, fresh)) {
		compiler->out_of_memory |= !earlier;
		vec_free(&fresh.code);
		return false;
	}
	emit_statement(compiler, statements, &fresh.code,
		       (struct operation){ OP_STORE, .slot = slot });
	return true;
}

void emit_move_to_entry(struct compiler *compiler, size_t start)
{
	if (move_to_slot(compiler, start, &compiler->saved, &compiler->saves, compiler->slots_used))
		compiler->slots_used++;
}

void emit_move_to_prelude(struct compiler *compiler, size_t start)
{
	move_to_slot(compiler, start, &compiler->scratch, &compiler->prelude,
		     MAX_SLOTS - 1 - compiler->scratch.count);
	if (compiler->scratch.count > compiler->scratch_slots)
		compiler->scratch_slots = compiler->scratch.count;
}

static void kept_free(kept_list *kept)
{
	vec_for_each(value, kept)
		vec_free(&value->code);
	vec_free(kept);
}

void compiler_start_statement(struct compiler *compiler)
{
	kept_free(&compiler->scratch);
	vec_free(&compiler->code);
	vec_free(&compiler->prelude);
}

void compiler_free(struct compiler *compiler)
{
	compiler_start_statement(compiler);
	kept_free(&compiler->saved);
	vec_free(&compiler->saves);
}
