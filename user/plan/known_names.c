// SPDX-License-Identifier: MIT
#include "plan/known_names.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

#define LONGEST_NAME 64

/* Each list has a space on both sides of every name. */
static const struct {
	enum role role;
	const char *names;
} roles[] = {
	{ ROLE_ABORTS, " abort _exit _Exit __stack_chk_fail __stack_chk_fail_local __assert_fail "
		       "__chk_fail __fortify_fail " },
	{ ROLE_MAY_END_PROCESS, " exit quick_exit err errx kill raise " },
	{ ROLE_UNWINDS, " __cxa_throw __cxa_rethrow _Unwind_RaiseException _Unwind_ForcedUnwind "
			"pthread_exit thrd_exit "
			"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE "
			"_ZSt17rethrow_exceptionSt13exception_ptr "
			"_ZNKSt16nested_exception14rethrow_nestedEv " },
	/* The other std::__throw_* serve the checks that containers and streams bring with them. */
	{ ROLE_UNWINDS, " _ZSt21__throw_runtime_errorPKc _ZSt20__throw_domain_errorPKc "
			"_ZSt19__throw_range_errorPKc _ZSt22__throw_overflow_errorPKc "
			"_ZSt23__throw_underflow_errorPKc _ZNSt3__121__throw_runtime_errorEPKc " },
	{ ROLE_WALKS_STACK, " backtrace __backtrace _Unwind_Backtrace unw_backtrace unw_getcontext "
			    "_Ux86_64_getcontext backtrace_full backtrace_simple mcount _mcount "
			    "__fentry__ __sanitizer_print_stack_trace " },
	{ ROLE_READS_CALLER, " dlopen dlmopen dlsym dlvsym dl_iterate_phdr " },
	{ ROLE_RETURNS_TWICE,
	  " setjmp _setjmp sigsetjmp __sigsetjmp getcontext vfork __vfork clone __clone clone3 "
	  "__clone3 " },
	{ ROLE_SWITCHES_STACK, " swapcontext setcontext jump_fcontext ontop_fcontext " },
	{ ROLE_ALLOCATES, " malloc calloc realloc free memalign posix_memalign aligned_alloc " },
	{ ROLE_HARMLESS,
	  " memcpy memmove memset memcmp memchr memrchr memmem mempcpy rawmemchr bcmp bcopy bzero "
	  "explicit_bzero strlen strnlen strcmp strncmp strcasecmp strncasecmp strcpy strncpy "
	  "stpcpy stpncpy strcat strncat strchr strchrnul strrchr strstr strspn strcspn strpbrk "
	  "strsep strtok_r wcslen wcscmp wcschr wmemcpy wmemmove wmemset wmemcmp wmemchr "
	  "__memcpy_chk __memmove_chk __memset_chk __mempcpy_chk __strcpy_chk __strncpy_chk "
	  "__stpcpy_chk __strcat_chk __strncat_chk __explicit_bzero_chk atoi atol atoll atof "
	  "strtol strtoll strtoul strtoull strtod strtof __isoc23_strtol __isoc23_strtoll "
	  "__isoc23_strtoul __isoc23_strtoull abs labs llabs div ldiv tolower toupper isalpha "
	  "isdigit isalnum isspace isupper islower __ctype_b_loc __ctype_tolower_loc "
	  "__ctype_toupper_loc __errno_location htonl htons ntohl ntohs rand rand_r random "
	  "clock_gettime gettimeofday time clock getrusage getpid getppid gettid getuid geteuid "
	  "getgid getegid getenv sched_getcpu sched_yield pthread_self pthread_equal "
	  "pthread_getspecific pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock "
	  "pthread_spin_lock pthread_spin_unlock pthread_cond_signal pthread_cond_broadcast " },
};

/* Each also with the suffix `f` or `l`. */
static const char mathematics[] =
	" sin cos tan sincos asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 "
	"expm1 log log2 log10 log1p pow sqrt cbrt hypot floor ceil round trunc rint lrint llrint "
	"lround llround nearbyint fmod remainder fabs fmin fmax fma ldexp frexp modf scalbn "
	"copysign nextafter erf erfc tgamma lgamma ";

enum role role_of_name(const char *name)
{
	char word[LONGEST_NAME + 3];
	size_t length = strnlen(name, LONGEST_NAME + 1);

	if (!length || length > LONGEST_NAME || strchr(name, ' '))
		return ROLE_NONE;
	snprintf(word, sizeof(word), " %.*s ", LONGEST_NAME, name);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strstr(roles[i].names, word))
			return roles[i].role;
	if (strstr(mathematics, word))
		return ROLE_HARMLESS;
	if (!strchr("fl", name[length - 1]))
		return ROLE_NONE;
	word[length] = ' ';
	word[length + 1] = '\0';
	return strstr(mathematics, word) ? ROLE_HARMLESS : ROLE_NONE;
}
