// SPDX-License-Identifier: MIT
/*
 * Follows only the CFA and the return address. libdw keeps a rule for every register number that a
 * program names, and so lets a file choose how much memory it takes.
 */
#include <dwarf.h>

#include "symbols/frame_entry.h"

#define MAX_REMEMBERED_STATES 32
#define OPERAND_MASK 0x3f

enum return_place {
	RETURN_UNDER_CFA,
	RETURN_ELSEWHERE,
	RETURN_UNDEFINED,
};

struct frame_state {
	bool is_expression;
	uint64_t base;
	uint64_t offset;
	enum return_place return_place;
};

struct machine {
	const struct frame_entry *entry;
	struct cursor program;
	uint64_t location;
	struct frame_state state;
	enum return_place initial_return_place;
	struct frame_state remembered[MAX_REMEMBERED_STATES];
	size_t depth;
};

static uint64_t unsigned_offset(struct machine *machine)
{
	return cursor_uleb(&machine->program) * (uint64_t)machine->entry->data_alignment;
}

static uint64_t signed_offset(struct machine *machine)
{
	return (uint64_t)cursor_sleb(&machine->program) * (uint64_t)machine->entry->data_alignment;
}

static enum return_place saved_at(uint64_t offset)
{
	return offset == (uint64_t)-8 ? RETURN_UNDER_CFA : RETURN_ELSEWHERE;
}

static void skip_expression(struct machine *machine)
{
	cursor_take(&machine->program, cursor_uleb(&machine->program));
}

static void advance(struct machine *machine, uint64_t steps)
{
	machine->location += steps * machine->entry->code_alignment;
}

static void place_register(struct machine *machine, uint64_t number, enum return_place place)
{
	if (number == machine->entry->return_register)
		machine->state.return_place = place;
}

/* The operands that follow the register's number. */
static enum return_place read_register_rule(struct machine *machine, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
		return saved_at(unsigned_offset(machine));
	case DW_CFA_offset_extended_sf:
		return saved_at(signed_offset(machine));
	case DW_CFA_GNU_negative_offset_extended:
		return saved_at(-unsigned_offset(machine));
	case DW_CFA_restore_extended:
		return machine->initial_return_place;
	case DW_CFA_undefined:
		return RETURN_UNDEFINED;
	case DW_CFA_same_value:
		break;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(&machine->program);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		skip_expression(machine);
		break;
	default:
		cursor_fail(&machine->program);
	}
	return RETURN_ELSEWHERE;
}

static bool define_cfa(struct machine *machine, uint8_t opcode)
{
	struct frame_state *state = &machine->state;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register) {
		state->base = cursor_uleb(&machine->program);
		state->is_expression = false;
	}
	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		state->offset = cursor_uleb(&machine->program);
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		state->offset = signed_offset(machine);
		return true;
	case DW_CFA_def_cfa_expression:
		state->is_expression = true;
		skip_expression(machine);
		return true;
	default:
		return opcode == DW_CFA_def_cfa_register;
	}
}

static void run_extended(struct machine *machine, uint8_t opcode)
{
	struct cursor *program = &machine->program;

	switch (opcode) {
	case DW_CFA_nop:
		break;
	case DW_CFA_set_loc:
		machine->location = cursor_pointer(program, machine->entry->address_encoding);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, cursor_unsigned(program, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED_STATES)
			cursor_fail(program);
		else
			machine->remembered[machine->depth++] = machine->state;
		break;
	case DW_CFA_restore_state:
		if (!machine->depth)
			cursor_fail(program);
		else
			machine->state = machine->remembered[--machine->depth];
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		break;
	default:
		if (!define_cfa(machine, opcode)) {
			uint64_t number = cursor_uleb(program);

			place_register(machine, number, read_register_rule(machine, opcode));
		}
	}
}

static bool run(struct machine *machine, struct cursor program, uint64_t address)
{
	machine->program = program;
	while (machine->program.left && machine->location <= address) {
		uint8_t opcode = cursor_unsigned(&machine->program, 1);
		uint8_t operand = opcode & OPERAND_MASK;

		switch (opcode & ~OPERAND_MASK) {
		case DW_CFA_advance_loc:
			advance(machine, operand);
			break;
		case DW_CFA_offset:
			place_register(machine, operand, saved_at(unsigned_offset(machine)));
			break;
		case DW_CFA_restore:
			place_register(machine, operand, machine->initial_return_place);
			break;
		default:
			run_extended(machine, opcode);
		}
	}
	return !machine->program.failed;
}

bool frame_entry_cfa(const struct frame_entry *entry, uint64_t address, struct cfa_rule *rule)
{
	struct machine machine = {
		.entry = entry,
		.location = entry->fde.start,
		.state = { .is_expression = true, .return_place = RETURN_ELSEWHERE },
	};

	if (!run(&machine, entry->initial_program, address))
		return false;
	machine.initial_return_place = machine.state.return_place;
	if (!run(&machine, entry->program, address) || machine.state.base > UINT16_MAX)
		return false;
	*rule = (struct cfa_rule){
		.is_expression = machine.state.is_expression,
		.base = machine.state.base,
		.offset = (int64_t)machine.state.offset,
		.return_undefined = machine.state.return_place == RETURN_UNDEFINED,
		.return_moved = machine.state.return_place != RETURN_UNDER_CFA,
	};
	return true;
}
