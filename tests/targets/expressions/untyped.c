// SPDX-License-Identifier: MIT
/* Expressions that need no DWARF. Each function is called once. */
#include <stdint.h>
#include <sys/mman.h>

#include "truth.h"

#define PAGE 4096

struct link {
	long value;
	struct link *next;
	const char *name;
};

long overwrites_arguments(long a, long b, long c);
long stores_first(long *cell);
long moves_the_stack(long a, long b, long c, long d, long e, long f, long g, long h);
long starts_with_endbr64(long *cell, long b, long c, long d, long e, long f, long g);

PROBED long twelve(long arg0, long arg1, long arg2, long arg3, long arg4, long arg5, long arg6,
		   long arg7, long arg8, int arg9)
{
	SAME(arg0);
	SAME(arg1);
	SAME(arg2);
	SAME(arg3);
	SAME(arg4);
	SAME(arg5);
	SAME(arg6);
	SAME(arg7);
	SAME(arg8);
	NUMBER("i32(arg9)", arg9);
	NUMBER("ret", arg0 - arg8);
	NUMBER("ret + arg7 * arg1", arg0 - arg8 + arg7 * arg1);
	return arg0 - arg8;
}

PROBED void arithmetic(long arg0, long arg1, long arg2)
{
	SAME(arg0 + arg1 * arg2);
	SAME((arg0 + arg1) * arg2);
	SAME(arg0 - arg1 - arg2);
	SAME(arg0 - (arg1 - arg2));
	SAME(-arg0 * -3);
	SAME(arg1 & 0xff0);
	NUMBER("arg0 + 1 & arg2", (arg0 + 1) & arg2);
	NUMBER("arg0 & 4 == 4", arg0 & 1);
	SAME(!arg0 + !!arg1);
	SAME('a' + 0x7fffffff00000000);
	SAME(arg0 && arg1);
	SAME(arg0 - 6 || arg2 - 15);
}

PROBED void comparisons(long arg0, long arg1, long arg2)
{
	SAME((arg0 < arg1) + 2 * (arg1 < arg0) + 4 * (arg0 < arg2));
	SAME((arg0 <= arg1) + 2 * (arg1 <= arg0) + 4 * (arg0 <= arg2));
	SAME((arg0 > arg1) + 2 * (arg1 > arg0) + 4 * (arg0 > arg2));
	SAME((arg0 >= arg1) + 2 * (arg1 >= arg0) + 4 * (arg0 >= arg2));
	SAME((arg0 == arg1) + 2 * (arg0 == arg2));
	SAME((arg0 != arg1) + 2 * (arg0 != arg2));
	NUMBER("u64(arg0) > arg1", (uint64_t)arg0 > (uint64_t)arg1);
	NUMBER("u32(arg0) > arg2", (long)(uint32_t)arg0 > arg2);
	NUMBER("arg1 || arg0 && 0", arg1 != 0);
	NUMBER("arg0 < arg1 == 1", arg0 < arg1);
}

PROBED int narrowing(long word)
{
	NUMBER("u8(arg0)", (uint8_t)word);
	NUMBER("u16(arg0)", (uint16_t)word);
	NUMBER("u32(arg0)", (uint32_t)word);
	UNSIGNED("u64(arg0)", word);
	NUMBER("i8(arg0)", (int8_t)word);
	NUMBER("i16(arg0)", (int16_t)word);
	NUMBER("i32(arg0)", (int32_t)word);
	NUMBER("i64(u64(arg0))", word);
	NUMBER("u16(i8(arg0))", (uint16_t)(int8_t)word);
	NUMBER("i8(arg0 + 1)", (int8_t)(word + 1));
	NUMBER("i32(ret)", (int)word);
	NUMBER("i32(ret) < 0", (int)word < 0);
	return (int)word;
}

PROBED struct link *chains(struct link *link)
{
	NUMBER("*(arg0)", link->value);
	NUMBER("*(*(arg0 + 8))", link->next->value);
	NUMBER("arg0[1][1][0]", link->next->next->value);
	NUMBER("i16(*(arg0 + 2))", (int16_t)(link->value >> 16));
	STRING("str(*(*(arg0 + 8) + 16))", link->next->name);
	link->value++;
	NUMBER("*(arg0)@exit", link->value);
	NUMBER("*(ret) - *(arg0)", link->next->value - link->value);
	STRING("str(*(ret + 16))", link->next->name);
	return link->next;
}

/* `edge` is the last four bytes before a page that cannot be read. */
PROBED long failures(const long *null, const char *edge)
{
	REQUIRE(!null);
	UNREAD("*(arg0)");
	UNREAD("*(arg0) * 0");
	UNREAD("*(arg0)@exit");
	UNREAD("str(arg0)");
	UNREAD("str(arg0) != \"a\"");
	UNREAD("*(arg1)");
	UNREAD("str(arg1, ret)");
	NUMBER("arg0 && *(arg0)", 0);
	NUMBER("!arg0 || *(arg0)", 1);
	NUMBER("u8(*(arg1 + 2))", edge[2]);
	STRING("str(arg1)", edge);
	NUMBER("str(arg1) == \"end of it\"", 0);
	return -1;
}

PROBED long strings(const char *text, char *buffer)
{
	STRING("str(arg0)", text);
	STRING("str(arg0, 3)", "GET");
	STRING("str(arg0, 0)", "");
	STRING("str(arg1)", buffer);
	NUMBER("str(arg0) == \"GET key\"", !strcmp(text, "GET key"));
	NUMBER("str(arg0) == \"GET\"", !strcmp(text, "GET"));
	NUMBER("\"GET kez\" != str(arg0)", strcmp(text, "GET kez") != 0);
	NUMBER("str(arg0, 3) == \"GET\"", !strncmp(text, "GET", 3));
	NUMBER("str(arg1) == \"\"", !*buffer);
	memcpy(buffer, "filled", sizeof("filled"));
	STRING("str(arg1)@exit", buffer);
	STRING("str(arg1, ret)", "fill");
	NUMBER("str(arg1, ret) == \"fill\" && str(arg0) != \"x\"", 1);
	return 4;
}

static void call_assembly(void)
{
	long cell = 70;

	NUMBER_IN("overwrites_arguments", "arg0", 1);
	NUMBER_IN("overwrites_arguments", "arg1 * 100 + arg2", 2 * 100 + 3);
	NUMBER_IN("overwrites_arguments", "ret", overwrites_arguments(1, 2, 3));
	NUMBER_IN("stores_first", "*(arg0)", cell);
	stores_first(&cell);
	NUMBER_IN("stores_first", "*(arg0)@exit", cell);
	NUMBER_IN("moves_the_stack", "arg6", 7);
	NUMBER_IN("moves_the_stack", "arg7@exit", 8);
	moves_the_stack(1, 2, 3, 4, 5, 6, 7, 8);
	NUMBER_IN("starts_with_endbr64", "*(arg0)", cell);
	NUMBER_IN("starts_with_endbr64", "arg6", 17);
	starts_with_endbr64(&cell, 12, 13, 14, 15, 16, 17);
	fprintf(stderr, "starts_with_endbr64 begins with %#x\n",
		*(const volatile unsigned char *)starts_with_endbr64);
}

int main(void)
{
	char *pages = mmap(NULL, 2L * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char text[] = "GET key", name[] = "second", buffer[16] = "";
	struct link third = { -3, NULL, NULL }, second = { 22, &third, name };
	struct link first = { 0x1234fedc5678, &second, NULL };

	REQUIRE(pages != MAP_FAILED && !mprotect(pages + PAGE, PAGE, PROT_NONE));
	memcpy(pages + PAGE - sizeof("end"), "end", sizeof("end"));
	twelve(INT64_MAX, -2, 3, INT64_MIN, 5, 6, -7, 1L << 40, 9, -10);
	arithmetic(6, -1000, 15);
	comparisons(-5, 7, -5);
	narrowing((long)0x8899aabbccddeeff);
	chains(&first);
	failures(NULL, pages + PAGE - sizeof("end"));
	strings(text, buffer);
	call_assembly();
	return 0;
}
