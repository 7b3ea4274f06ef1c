// SPDX-License-Identifier: MIT
/*
 * Two versions with one layout. The entry of the first one's answer() lies inside a constant of the
 * second one's, so a probe that outlives the upgrade changes the answer. Also built as a library.
 */
#include <dlfcn.h>

#include "serve.h"

#define ANSWER 0x5050505050505050

#if VERSION == 1
#define BODY "nop; nop; answer: push %rbx; pop %rbx; movabs $0x5050505050505050, %rax; ret"
#else
#define BODY "answer: movabs $0x5050505050505050, %rax; ret; nop; nop; nop; nop"
#endif

__asm__(".pushsection .text; .p2align 4; .globl answer; .type answer, @function; " BODY
	"; .size answer, . - answer; .popsection");

long answer(void);

static const char *library;

static void ask(long count, long unused)
{
	void *loaded = library ? dlopen(library, RTLD_NOW) : NULL;
	long (*function)(void) = loaded ? (long (*)(void))dlsym(loaded, "answer") : answer;

	REQUIRE(loaded || !library);
	for (long i = 0; i < count; i++)
		REQUIRE(function() == ANSWER);
	if (loaded)
		dlclose(loaded);
}

int main(int argc, char **argv)
{
	static const struct command commands[] = { { "ask", ask } };

	library = argv[1];
	return SERVE(commands);
}
