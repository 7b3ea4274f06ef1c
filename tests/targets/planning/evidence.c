// SPDX-License-Identifier: MIT
/* Each macro adds one kind of code that bears on the functions of plain.c. None of it is run. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "traced.h"

long leaf(long n);
long calls_back(void);

#ifdef CONTEXTS
static ucontext_t here, there;

TRACED void yields(void)
{
	swapcontext(&here, &there);
}
#endif

#ifdef OWN_SWITCH
/* As assembly often is: with no size and no unwind table. */
__asm__(".text\n"
	"own_switch:\n"
	"	push %rbx\n"
	"	mov %rsp, %rax\n"
	"	mov %rax, (%rdi)\n"
	"	mov (%rsi), %rax\n"
	"	mov %rax, %rsp\n"
	"	pop %rbx\n"
	"	ret\n");
#endif

#ifdef CALL_ON_STACK
TRACED void calls_on_stack(void *stack, void (*function)(void))
{
	__asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
			 :
			 : "r"(stack), "r"(function)
			 : "rbx", "memory");
}
#endif

#ifdef COPYING
TRACED void shifts_stack(long distance)
{
	__asm__ volatile("add %0, %%rsp; add %0, %%rbp" : : "r"(distance));
}
#endif

#ifdef POINTED_JMP_BUF
TRACED void points_at_stack(jmp_buf context, long stack)
{
	__asm__("xor %%fs:0x30, %0; rol $17, %0" : "+r"(stack));
	context->__jmpbuf[6] = stack;
}
#endif

#ifdef REALIGNS
/* Its stack pointer comes back from a register that was pushed and popped. */
TRACED long realigns(long n)
{
	__attribute__((aligned(64))) char block[64] = { 0 };
	char text[n];

	return read(0, block, sizeof(block)) + read(0, text, n);
}
#endif

#ifdef CLEANUPS
static void release(const int *resource)
{
	close(*resource);
}

TRACED void has_cleanup(void)
{
	__attribute__((cleanup(release))) int resource = dup(0);

	calls_back();
}
#endif

#ifdef THREAD_EXIT
TRACED void exits_thread(void)
{
	pthread_exit(NULL);
}
#endif

#ifdef HANDLER
static void on_signal(int number)
{
	(void)number;
	HANDLER;
}

TRACED void installs_handler(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	sigaction(SIGUSR1, &action, NULL);
}
#endif

#ifdef SIGNAL_STACK
TRACED void sets_signal_stack(void *memory)
{
	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = 65536 }, NULL);
}
#endif

#ifdef JAVA
TRACED int JNI_CreateJavaVM(void)
{
	return 0;
}
#endif
