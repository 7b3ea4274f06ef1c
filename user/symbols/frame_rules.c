// SPDX-License-Identifier: MIT
/*
 * Keeps rules for the general registers alone. libdw keeps one for every register number that a
 * program names, and so lets a file choose how much memory it takes.
 */
#include <dwarf.h>

#include "symbols/frame_entry.h"

#define MAX_REMEMBERED_STATES 32
#define OPERAND_MASK 0x3f

struct machine {
	const struct frame_entry *entry;
	struct cursor program;
	uint64_t location;
	struct frame_row *row;
	struct frame_row initial;
	struct frame_row *remembered;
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

static struct register_rule rule_with(enum register_rule_kind kind, uint64_t value)
{
	bool fits = (int64_t)value == (int32_t)value;

	return (struct register_rule){ .kind = fits ? kind : RULE_UNKNOWN,
				       .value = (int32_t)value };
}

static struct register_rule read_expression(struct machine *machine, enum register_rule_kind kind)
{
	uint64_t size = cursor_uleb(&machine->program);
	struct register_rule rule = rule_with(kind, size);

	rule.expression = cursor_take(&machine->program, size);
	return rule;
}

static void advance(struct machine *machine, uint64_t steps)
{
	machine->location += steps * machine->entry->code_alignment;
}

/* CFA_REGISTERS for one that is not kept. */
static uint64_t column_of(const struct machine *machine, uint64_t number)
{
	if (number == machine->entry->return_register)
		return CFA_PC;
	return number < CFA_PC ? number : CFA_REGISTERS;
}

static void place_register(struct machine *machine, uint64_t number, struct register_rule rule)
{
	if (column_of(machine, number) < CFA_REGISTERS)
		machine->row->registers[column_of(machine, number)] = rule;
}

static struct register_rule initial_rule(const struct machine *machine, uint64_t number)
{
	return machine->initial.registers[column_of(machine, number) % CFA_REGISTERS];
}

/* The operands that follow the register's number. */
static struct register_rule read_register_rule(struct machine *machine, uint8_t opcode,
					       uint64_t number)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
		return rule_with(RULE_AT_OFFSET, unsigned_offset(machine));
	case DW_CFA_offset_extended_sf:
		return rule_with(RULE_AT_OFFSET, signed_offset(machine));
	case DW_CFA_GNU_negative_offset_extended:
		return rule_with(RULE_AT_OFFSET, -unsigned_offset(machine));
	case DW_CFA_restore_extended:
		return initial_rule(machine, number);
	case DW_CFA_undefined:
		return rule_with(RULE_UNDEFINED, 0);
	case DW_CFA_same_value:
		return rule_with(RULE_SAME, 0);
	case DW_CFA_register:
		return rule_with(RULE_IN_REGISTER, cursor_uleb(&machine->program));
	case DW_CFA_val_offset:
		return rule_with(RULE_IS_OFFSET, unsigned_offset(machine));
	case DW_CFA_val_offset_sf:
		return rule_with(RULE_IS_OFFSET, signed_offset(machine));
	case DW_CFA_expression:
		return read_expression(machine, RULE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(machine, RULE_IS_EXPRESSION);
	default:
		cursor_fail(&machine->program);
		return rule_with(RULE_UNKNOWN, 0);
	}
}

static bool define_cfa(struct machine *machine, uint8_t opcode)
{
	struct frame_row *row = machine->row;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register) {
		row->base = cursor_uleb(&machine->program);
		row->cfa.kind = RULE_SAME;
	}
	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		row->offset = (int64_t)cursor_uleb(&machine->program);
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		row->offset = (int64_t)signed_offset(machine);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa = read_expression(machine, RULE_IS_EXPRESSION);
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
			machine->remembered[machine->depth++] = *machine->row;
		break;
	case DW_CFA_restore_state:
		if (!machine->depth)
			cursor_fail(program);
		else
			*machine->row = machine->remembered[--machine->depth];
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		break;
	default:
		if (!define_cfa(machine, opcode)) {
			uint64_t number = cursor_uleb(program);

			place_register(machine, number,
				       read_register_rule(machine, opcode, number));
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
			place_register(machine, operand,
				       rule_with(RULE_AT_OFFSET, unsigned_offset(machine)));
			break;
		case DW_CFA_restore:
			place_register(machine, operand, initial_rule(machine, operand));
			break;
		default:
			run_extended(machine, opcode);
		}
	}
	return !machine->program.failed;
}

bool frame_entry_row(const struct frame_entry *entry, uint64_t address, struct frame_row *row)
{
	struct frame_row remembered[MAX_REMEMBERED_STATES];
	struct machine machine = {
		.entry = entry,
		.location = entry->fde.start,
		.row = row,
		.remembered = remembered,
	};

	*row = (struct frame_row){ .cfa.kind = RULE_UNKNOWN,
				   .is_signal_frame = entry->fde.signal_frame };
	if (!run(&machine, entry->initial_program, address))
		return false;
	machine.initial = *row;
	return run(&machine, entry->program, address) && row->base <= UINT16_MAX;
}
