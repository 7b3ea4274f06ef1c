// SPDX-License-Identifier: MIT
/*
 * The input is a byte of options, the sizes of the first functions, and code. The plan is checked
 * against a walk of our own, which follows only what is sure to be able to run.
 */
#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "plan/branch_plan.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/made_library.h"

#define FUNCTIONS 4
#define HEADER_BYTES FUNCTIONS
#define MAX_CODE_BYTES 1024

enum option {
	OPTION_SITES = 1 << 0,
	OPTION_ARGUMENTS = 1 << 1,
	OPTION_COLD_PART = 1 << 2,
	OPTION_BRANCHES = 1 << 3,
};

struct library {
	const uint8_t *code;
	size_t size;
	struct made_function functions[FUNCTIONS];
};

/* What a call may run without leaving its function or passing a call, which might not return. */
struct reach {
	const struct library *library;
	const struct made_function *function;
	const struct planned_function *ends; /* NULL, or one whose early exits end a path */
	bool starts[MAX_CODE_BYTES];
	bool is_inside[MAX_CODE_BYTES]; /* an instruction, past its first byte */
	bool is_target[MAX_CODE_BYTES];
	bool returns[MAX_CODE_BYTES];
};

static bool decode(const struct library *library, uint64_t offset, ZydisDecodedInstruction *decoded)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return offset < library->size &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, library->code + offset,
							  library->size - offset, decoded));
}

static bool is_plain(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_CET:
		return !(decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
	}
}

static const struct site *site_at(const struct planned_function *function, enum site_role role,
				  uint64_t offset)
{
	for (size_t i = 0; function && i < function->sites.count; i++) {
		const struct site *site = &function->sites.items[i];

		if (site->role == role && site->address == MADE_CODE_ADDRESS + offset)
			return site;
	}
	return NULL;
}

/* If an early exit at `at` ends the call in this direction, a `ret` must follow, and no other exit.
 */
static bool ends_early(const struct reach *reach, uint64_t at, uint8_t condition, uint64_t onward)
{
	const struct site *site = site_at(reach->ends, SITE_EARLY_RETURN, at);
	ZydisDecodedInstruction decoded;

	if (!site || (site->condition != BRANCH_ALWAYS && site->condition != condition))
		return false;
	for (;; onward += decoded.length) {
		require(decode(reach->library, onward, &decoded));
		require(!site_at(reach->ends, SITE_EARLY_RETURN, onward) &&
			!site_at(reach->ends, SITE_RETURN, onward));
		if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
			return true;
		require(decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE);
	}
}

static void walk(struct reach *reach, uint64_t at)
{
	const struct made_function *function = reach->function;
	ZydisDecodedInstruction decoded;

	while (at - function->offset < function->size && !reach->starts[at] &&
	       decode(reach->library, at, &decoded)) {
		ZydisInstructionCategory category = decoded.meta.category;
		uint64_t next = at + decoded.length, target = next + decoded.raw.imm[0].value.u;

		if (next > function->offset + function->size)
			return;
		reach->starts[at] = true;
		reach->returns[at] = decoded.mnemonic == ZYDIS_MNEMONIC_RET &&
				     decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR;
		memset(&reach->is_inside[at + 1], true, decoded.length - 1);
		if (category != ZYDIS_CATEGORY_CALL && decoded.raw.imm[0].is_relative &&
		    target - function->offset < function->size) {
			reach->is_target[target] = true;
			if (!ends_early(reach, at, decoded.opcode & 15, target))
				walk(reach, target);
		}
		if ((category != ZYDIS_CATEGORY_COND_BR && !is_plain(&decoded)) ||
		    ends_early(reach, at, (decoded.opcode & 15) ^ 1, next))
			return;
		at = next;
	}
}

/* By the table in docs/placement.md. */
static void require_probeable(const struct library *library, uint64_t address)
{
	static const uint8_t refused_prefixes[] = { 0xf0, 0x26, 0x2e, 0x36, 0x3e };
	ZydisDecodedInstruction decoded;

	require(decode(library, address - MADE_CODE_ADDRESS, &decoded));
	require(decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY);
	require(!(decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED));
	for (size_t i = 0; i < decoded.raw.prefix_count; i++) {
		uint8_t prefix = decoded.raw.prefixes[i].value;

		require(!memchr(refused_prefixes, prefix, sizeof(refused_prefixes)));
		require(prefix >> 4 != 4 || i + 1 == decoded.raw.prefix_count);
		require(prefix != 0x66 || decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE);
	}
	switch (decoded.meta.category) {
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
		require(!"the kernel can probe such an instruction");
	default:
		require(decoded.mnemonic != ZYDIS_MNEMONIC_NOP || decoded.length < 5);
	}
}

/* Every call must pass the entry's probe, and nothing else may. */
static void check_entry(const struct reach *reach, const struct site *entry)
{
	uint64_t at = reach->function->offset, probe = entry->address - MADE_CODE_ADDRESS;
	ZydisDecodedInstruction decoded;

	require(entry->role == SITE_ENTRY);
	while (at < probe) {
		require(decode(reach->library, at, &decoded));
		require(decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE);
		at += decoded.length;
		require(at < reach->library->size && !reach->is_target[at]);
	}
	require(at == probe);
}

static void check_function(const struct reach *reach, const struct planned_function *function)
{
	struct reach unended = { reach->library, reach->function, .ends = function };
	bool all_emulated = true;

	require(function->sites.count);
	check_entry(reach, &function->sites.items[0]);
	vec_for_each(site, &function->sites) {
		require_probeable(reach->library, site->address);
		require(!reach->is_inside[site->address - MADE_CODE_ADDRESS]);
		all_emulated &= site->emulated;
	}
	require(function->fast == all_emulated);
	if (function->method == METHOD_URETPROBE) {
		require(function->sites.count == 1 && !function->sites.items[0].stack_offset);
		require(!reach->is_target[reach->function->offset]);
		return;
	}
	walk(&unended, reach->function->offset);
	for (size_t at = 0; at < reach->library->size; at++)
		require(!unended.returns[at] || site_at(function, SITE_RETURN, at));
}

static void check_plan(const struct library *library, const struct plan *plan,
		       const struct branch_plan *branches)
{
	for (size_t i = 0; i < plan_function_count(plan); i++) {
		const struct planned_function *function = plan_function(plan, i);
		struct reach reach = { library, .function = library->functions };

		while (strcmp(reach.function->name, function->symbol) != 0)
			reach.function++;
		walk(&reach, reach.function->offset);
		check_function(&reach, function);
		vec_for_each(probe, &branches->probes) {
			require_probeable(library, probe->address);
			require(probe->function != i ||
				!reach.is_inside[probe->address - MADE_CODE_ADDRESS]);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= HEADER_BYTES || size > HEADER_BYTES + MAX_CODE_BYTES)
		return 0;

	const char *names[] = { "f", "g", "abort", data[0] & OPTION_COLD_PART ? "f.cold" : "h" };
	const struct probe_request request = {
		.pattern = "*",
		.arguments = { "x=arg0 + *(arg1)" },
		.argument_count = !!(data[0] & OPTION_ARGUMENTS),
	};
	const struct plan_options options = { &request, 1,
					      .returns = data[0] & OPTION_SITES ? RETURNS_SITES
										: RETURNS_AUTO };
	auto_cleanup(branch_plan_free) struct branch_plan branches = {
		.options = { .depth = 1, .most_probes = 64, .no_room = "no room" },
	};
	struct library library = { data + HEADER_BYTES, .size = size - HEADER_BYTES };
	size_t count = 0;
	struct error err;
	struct plan *plan;

	for (size_t at = 0; at < library.size; at += library.functions[count++].size) {
		size_t left = library.size - at;
		size_t wanted = count + 1 < FUNCTIONS && data[count + 1] ? data[count + 1] : left;

		library.functions[count] =
			(struct made_function){ names[count], at, MIN(wanted, left) };
	}
	log_set_quiet(true);
	require(!plan_create(&options, &plan, &err));
	require(!plan_add_file(
		plan, made_library(library.code, library.size, library.functions, count), &err));
	if (data[0] & OPTION_BRANCHES)
		require(!branch_plan_update(&branches, plan, 0));
	check_plan(&library, plan, &branches);
	plan_free(plan);
	return 0;
}
