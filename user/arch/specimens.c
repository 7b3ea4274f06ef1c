// SPDX-License-Identifier: MIT
#include "arch/specimens.h"

#define SPECIMEN(name, body, exit)                                                     \
	__attribute__((visibility("hidden"))) void name(void);                         \
	__attribute__((visibility("hidden"))) extern const char name##_return[];       \
	__asm__(".pushsection .text\n"                                                 \
		".balign 64\n" #name ":\n" body "\n" #name "_return:\n" exit "\nret\n" \
		".popsection")

SPECIMEN(emulated_first, "push %rbx; pop %rbx", "");
SPECIMEN(emulated_second, "push %rbx; pop %rbx", "");
SPECIMEN(stepped_first, "xor %eax, %eax", "");
SPECIMEN(stepped_second, "xor %eax, %eax", "");

/* The exit site is the nop. */
SPECIMEN(emulated_both, "push %rbx; pop %rbx", "nop");

struct specimen arch_fast_specimen(void)
{
	return (struct specimen){ emulated_both, emulated_both_return };
}

struct specimen arch_specimen(bool entry_is_emulated, int copy)
{
	const struct specimen specimens[2][2] = {
		{ { stepped_first, stepped_first_return },
		  { stepped_second, stepped_second_return } },
		{ { emulated_first, emulated_first_return },
		  { emulated_second, emulated_second_return } },
	};

	return specimens[entry_is_emulated][copy];
}
