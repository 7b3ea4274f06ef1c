/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/callee.h"
#include "plan/expression.h"
#include "plan/request.h"

/* Turns the expressions of one function into bytecode. Only sampling.c uses it. */

typedef VEC(struct operation) operation_list;

/* A value that `code` computed earlier. */
struct kept_value {
	operation_list code;
	uint8_t slot;
};

typedef VEC(struct kept_value) kept_list;

struct compiler {
	const struct callee *callee;
	struct error *err;
	bool out_of_memory;

	size_t slots_used; /* from the first up */
	/* Within one statement, from the last slot down; and the most that any has used. */
	kept_list scratch;
	size_t scratch_slots;
	/* What return-time expressions need from the entry, and the statements that save it. */
	kept_list saved;
	operation_list saves;

	bool compares_raw_with_negative;
	bool loads_at_return;

	/* The expression under way, and the statements that must come before it. */
	const struct expression *expression;
	bool at_return;
	operation_list code;
	operation_list prelude;
};

/* What an expression gives, so far. It is read only once it is known how much of it is needed. */
struct operand {
	enum {
		OPERAND_COMPUTED,  /* on top of the stack */
		OPERAND_IN_MEMORY, /* `bit_offset` past the address on top of the stack */
		OPERAND_PASSED,	   /* `bit_offset` into `location` */
	} place;
	struct type type;
	struct location location;
	bool is_result; /* `location` is as of the return */
	int64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bitfield */
	bool is_boolean;
	bool is_raw; /* a whole word, which may hold something narrower */
};

#define refuse_node(compiler, node, ...) \
	fail_at((compiler)->err, (compiler)->expression->source, (node)->at, __VA_ARGS__)

/* emit.c. A lack of memory is noted in the compiler. */

void emit_to(struct compiler *compiler, operation_list *list, struct operation operation);
#define emit(compiler, ...) \
	emit_to(compiler, &(compiler)->code, (struct operation){ .code = __VA_ARGS__ })
void emit_all(struct compiler *compiler, operation_list *list, const operation_list *operations);
/* Appends `code` and then `ending`, as one operation if there is one for both. */
void emit_statement(struct compiler *compiler, operation_list *list, const operation_list *code,
		    struct operation ending);
void emit_load(struct compiler *compiler, int64_t offset, uint8_t bytes);
/* Makes the OP_AND_THEN or OP_OR_ELSE at `jump` pass over all that now follows it. */
void emit_landing(struct compiler *compiler, size_t jump);

/* Both move the code from `start` on into a statement of its own, and leave an OP_SLOT for it. */
void emit_move_to_entry(struct compiler *compiler, size_t start);
void emit_move_to_prelude(struct compiler *compiler, size_t start);

/* Returns the first. Whether there are that many is checked afterwards. */
uint8_t compiler_take_slots(struct compiler *compiler, size_t count);
void compiler_start_statement(struct compiler *compiler);
void compiler_free(struct compiler *compiler);

/* operand.c. `node` is for the caret. */

struct type integer_type(uint64_t bytes, bool is_signed);
int operand_of_argument(struct compiler *compiler, const struct term *node,
			const struct argument *argument, struct operand *operand);
/* If it is a reference, makes it what that refers to. */
int operand_resolve(struct compiler *compiler, const struct term *node, struct operand *operand);
/* Computes it as an integer or a pointer. An array gives its address. */
int operand_load(struct compiler *compiler, const struct term *node, struct operand *operand);
/* Makes it what it points to: a word, if that has no type. */
int operand_dereference(struct compiler *compiler, const struct term *node,
			struct operand *operand);
const struct type *operand_target(const struct compiler *compiler, const struct operand *operand);

/* names.c */

int select_name(struct compiler *compiler, const struct term *node, struct operand *operand);
bool names_text_field(const struct compiler *compiler, const struct term *node);
int select_result(struct compiler *compiler, const struct term *node, struct operand *operand);
int select_field(struct compiler *compiler, const struct term *node, const char *name,
		 struct operand *operand);
bool has_field(const struct compiler *compiler, const struct type *type, const char *name);

/* str.c */

/* Makes `ending`, an OP_STORE, store the string. */
int compile_string(struct compiler *compiler, const struct term *node, struct operation *ending);
int compile_string_comparison(struct compiler *compiler, const struct term *node);

/* compile.c */

int compile_operand(struct compiler *compiler, const struct term *node, struct operand *operand);
/* The same, then operand_load(). */
int compile_value(struct compiler *compiler, const struct term *node, struct operand *operand);

/*
 * Appends to `list` the statements that evaluate the expression, the last ending in `ending`, whose
 * OP_STORE suits a string too. `type` may be NULL. Fails with -EINVAL, pointing at the fault.
 */
int compile_statement(struct compiler *compiler, const struct expression *expression,
		      struct operation ending, operation_list *list, enum column_type *type);
