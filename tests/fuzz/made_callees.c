// SPDX-License-Identifier: MIT
#include "tests/fuzz/made_callees.h"

#include "base/cleanup.h"
#include "tests/fuzz/fuzz.h"

/* Each name is one letter, which a fuzzer soon guesses; but for those that mark a string. */
static char text[] =
	"\0a\0b\0c\0d\0e\0f\0g\0h\0i\0j\0k\0l\0m\0n\0o\0p\0q\0r\0s\0t\0u\0v\0w\0x\0y\0z"
	"\0str\0len\0string";

#define NAME(letter) (2 * ((letter) - 'a') + 1)
#define NAME_STR (NAME('z') + 2)
#define NAME_LEN (NAME_STR + 4)
#define NAME_STRING (NAME_LEN + 4)

enum {
	VOID,
	CHAR,
	INT,
	UNSIGNED_LONG,
	INT128,
	DOUBLE,
	VOID_POINTER,
	CHAR_POINTER,
	CHAR_ARRAY,
	PAIR,
	PAIR_ARRAY,
	NODE,
	NODE_POINTER,
	NODE_REFERENCE,
	STRING,
	OPAQUE,
	OPAQUE_POINTER,
	HUGE,
	HUGE_POINTER,
};

static struct type types[] = {
	[VOID] = { .kind = TYPE_VOID },
	[CHAR] = { TYPE_INTEGER, .size = 1, .is_signed = true },
	[INT] = { TYPE_INTEGER, .size = 4, .is_signed = true },
	[UNSIGNED_LONG] = { TYPE_INTEGER, .size = 8 },
	[INT128] = { TYPE_INTEGER, .size = 16 },
	[DOUBLE] = { TYPE_FLOAT, .size = 8 },
	[VOID_POINTER] = { TYPE_POINTER, .size = 8, .target = VOID },
	[CHAR_POINTER] = { TYPE_POINTER, .size = 8, .target = CHAR },
	[CHAR_ARRAY] = { TYPE_ARRAY, .size = 6, .target = CHAR },
	[PAIR] = { TYPE_STRUCT, NAME('p'), 16, .first_field = 0, .field_count = 4 },
	[PAIR_ARRAY] = { TYPE_ARRAY, .size = 48, .target = PAIR },
	[NODE] = { TYPE_STRUCT, NAME('n'), 128, .first_field = 4, .field_count = 9 },
	[NODE_POINTER] = { TYPE_POINTER, .size = 8, .target = NODE },
	[NODE_REFERENCE] = { TYPE_REFERENCE, .size = 8, .target = NODE },
	[STRING] = { TYPE_STRUCT, NAME_STRING, 16, .first_field = 13, .field_count = 2 },
	[OPAQUE] = { TYPE_INCOMPLETE, .name = NAME('o') },
	[OPAQUE_POINTER] = { TYPE_POINTER, .size = 8, .target = OPAQUE },
	/* Sizes are the file's word. */
	[HUGE] = { TYPE_ARRAY, .size = INT64_MAX, .target = PAIR },
	[HUGE_POINTER] = { TYPE_POINTER, .size = 8, .target = HUGE },
};

static struct field fields[] = {
	/* PAIR */
	{ FIELD_DATA, NAME('a'), CHAR_ARRAY, 0, 0 },
	{ FIELD_DATA, NAME('b'), INT, 5, 51 },
	{ FIELD_DATA, NAME('i'), INT, 0, 64 },
	{ FIELD_DATA, NAME('u'), UNSIGNED_LONG, 30, 97 },
	/* NODE */
	{ FIELD_BASE, 0, PAIR, 0, 0 },
	{ FIELD_VIRTUAL_BASE, 0, STRING, 0, 0 },
	{ FIELD_DATA, NAME('n'), NODE_POINTER, 0, 128 },
	{ FIELD_DATA, NAME('p'), PAIR_ARRAY, 0, 192 },
	{ FIELD_DATA, NAME('d'), DOUBLE, 0, 576 },
	{ FIELD_DATA, NAME('s'), STRING, 0, 640 },
	{ FIELD_DATA, NAME('w'), INT128, 0, 768 },
	{ FIELD_DATA, NAME('o'), OPAQUE_POINTER, 0, 896 },
	{ FIELD_DATA, NAME('h'), HUGE_POINTER, 0, 960 },
	/* STRING */
	{ FIELD_DATA, NAME_STR, CHAR_POINTER, 0, 0 },
	{ FIELD_DATA, NAME_LEN, UNSIGNED_LONG, 0, 64 },
};

#define LOCATED(...)                                                                    \
	WHEREABOUTS_AT_ENTRY,                                                           \
	{                                                                               \
		{ __VA_ARGS__ }, .count = ARRAY_SIZE(((struct piece[]){ __VA_ARGS__ })) \
	}

/* C has the first eight where its ABI says. Go has the rest, where DWARF says. */
static struct parameter parameters[] = {
	{ NAME('n'), .type = NODE_POINTER },
	{ NAME('p'), .type = PAIR },
	{ NAME('i'), .type = INT },
	{ NAME('c'), .type = CHAR_POINTER },
	{ NAME('r'), .type = NODE_REFERENCE },
	{ NAME('d'), .type = DOUBLE },
	{ NAME('m'), .type = NODE },
	{ NAME('v'), .type = VOID_POINTER },
	{ NAME('s'), STRING, LOCATED({ PIECE_REGISTER, 8, 0 }, { PIECE_REGISTER, 8, 3 }) },
	{ NAME('n'), NODE_POINTER, LOCATED({ PIECE_REGISTER, 8, 2 }) },
	{ NAME('i'), INT, LOCATED({ PIECE_CONSTANT, 4, -7 }) },
	{ NAME('p'), PAIR, LOCATED({ PIECE_MISSING, 8, 0 }, { PIECE_STACK, 8, 16 }) },
	{ NAME('c'), .type = CHAR_POINTER },
};

static struct enumerator enumerators[] = { { NAME('x'), -1 }, { NAME('y'), INT64_MAX } };

#define ALL_OF(array)                                       \
	{                                                   \
		array, ARRAY_SIZE(array), ARRAY_SIZE(array) \
	}

static const struct signatures signatures = {
	.parameters = ALL_OF(parameters),
	.types = ALL_OF(types),
	.fields = ALL_OF(fields),
	.enumerators = ALL_OF(enumerators),
	.text = ALL_OF(text),
};

static const struct {
	enum symbol_code code;
	struct signature signature;
} functions[MADE_CALLEES] = {
	{ .code = CODE_NATIVE },
	{ CODE_NATIVE, { 1, 0, 8, NODE_POINTER, LANGUAGE_C_FAMILY, .by_gcc = true } },
	{ CODE_GO, { 1, 8, 5, INT, .language = LANGUAGE_GO } },
	{ .code = CODE_GO_ASSEMBLY },
};

struct callee made_callee(size_t index)
{
	const struct symbol symbol = { "main.f", .base_length = 6, .code = functions[index].code };
	const struct signature *signature = &functions[index].signature;
	struct callee callee = callee_of("f", &symbol);

	if (signature->address)
		require(!callee_describe(&callee, &symbol, &signatures, signature));
	return callee;
}

const char made_tracepoint_format[] =
	"name: event\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:int i;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] s;\toffset:12;\tsize:4;\tsigned:0;\n"
	"\tfield:char c[16];\toffset:16;\tsize:16;\tsigned:0;\n"
	"\tfield:void * v;\toffset:32;\tsize:8;\tsigned:0;\n"
	"\tfield:u16 a[4];\toffset:40;\tsize:8;\tsigned:0;\n\n"
	"print fmt: \"%s\", __print_symbolic(REC->i, { 1, \"x\" }, { 2, \"y\" })\n";
