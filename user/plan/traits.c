// SPDX-License-Identifier: MIT
#include "plan/traits.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/pattern.h"
#include "plan/stack_scan.h"
#include "symbols/language.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct runtime {
	const char *name;
	const char *sign; /* the start of the name of a function that it defines */
	bool hides_stack_use;
} runtimes[] = {
	{ "V8", "_ZN2v87Isolate10Initialize", true },
	{ "a Java VM", "JNI_CreateJavaVM", true },
	{ "a Java native image", "graal_create_isolate", true },
	{ ".NET", "coreclr_initialize", true },
	{ "Mono", "mono_jit_init", true },
	{ "LuaJIT", "luaJIT_setmode", true },
	{ "SpiderMonkey", "_Z13JS_NewContext", true },
	{ "JavaScriptCore", "JSGlobalContextCreate", true },
	{ "Dart", "Dart_Initialize", true },
	{ "Julia", "ijl_gc_collect", true },
	{ "PyPy", "pypy_main_startup", true },
	{ "Erlang", "enif_make_atom", true },
	{ "OCaml", "caml_garbage_collection", true },
	{ "GHC", "hs_init_ghc", true },
	{ "SBCL", "call_into_lisp", true },
	{ "Wasmtime", "wasmtime_store_new", true },
	{ "AddressSanitizer", "__asan_init", false },
	{ "ThreadSanitizer", "__tsan_init", false },
	{ "MemorySanitizer", "__msan_init", false },
	{ "LeakSanitizer", "__lsan_do_leak_check", false },
};

static bool defines(const struct code *code, const char *name)
{
	return symbols_named(code->symbols, name, NULL);
}

static bool is_one_of(const struct object *object, const char *const *libraries)
{
	for (; object->soname && *libraries; libraries++)
		if (is_name_of_file(*libraries, object->soname))
			return true;
	return false;
}

void traits_identify(const struct code *code, struct traits *traits)
{
	const struct object *object = code->object;

	if (is_one_of(object,
		      NAMES("libc", "libm", "libpthread", "libdl", "librt", "ld-linux-x86-64")) ||
	    text_starts_with(text_base_name(object->path), "ld-musl-"))
		traits->kind = FILE_C_LIBRARY;
	else if (is_one_of(object, NAMES("libgcc_s", "libunwind", "libunwind-x86_64", "libstdc++",
					 "libc++", "libc++abi")))
		traits->kind = FILE_UNWINDER;
	else if (is_one_of(object, NAMES("libjemalloc", "libtcmalloc_minimal", "libmimalloc",
					 "libtbbmalloc")))
		traits->kind = FILE_ALLOCATOR;
	traits->is_go = object_is_go(object);
	traits->is_static = traits->kind == FILE_ORDINARY && object->entry && !object->soname &&
			    !object->needed.count && !object->interpreter;
}

/* A static program has linked in only what it uses. */
static bool uses(const struct code *code, const struct traits *traits, const char *const *names)
{
	for (; *names; names++)
		if (imports_find(code->imports, *names) ||
		    (traits->is_static && defines(code, *names)))
			return true;
	return false;
}

/* setcontext is enough: a program may edit the stack pointer that getcontext saved. */
static bool uses_contexts(const struct code *code, const struct traits *traits)
{
	return uses(code, traits, NAMES("makecontext", "swapcontext", "setcontext"));
}

static const struct runtime *find_runtime(const struct code *code)
{
	size_t count;
	const struct symbol *symbols = symbols_all(code->symbols, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = symbols[i].name;

		for (size_t k = 0; k < ARRAY_SIZE(runtimes); k++)
			if (name[0] == runtimes[k].sign[0] &&
			    text_starts_with(name, runtimes[k].sign))
				return &runtimes[k];
	}
	return NULL;
}

/* Even without tables of its own, it may run under the C++ library's catches and destructors. */
static bool imports_cxx(const struct code *code)
{
	size_t count;
	const struct import *imports = imports_all(code->imports, &count);

	for (size_t i = 0; i < count; i++)
		if (text_starts_with(imports[i].name, "_Z") && !imports[i].weak)
			return true;
	return false;
}

static int examine_exception_tables(const struct code *code, struct traits *traits)
{
	size_t count;
	const struct fde *fdes = eh_frame_all(code->frames, &count);
	auto_vec call_site_list sites = { 0 };

	for (size_t i = 0; i < count && !traits->catcher; i++) {
		int status;

		sites.count = 0;
		status = fdes[i].lsda ? lsda_call_sites(code->object, &fdes[i], &sites) : 0;
		if (status == -ENOMEM)
			return status;
		if (status)
			traits->catcher = "exception tables that cannot be read";
		vec_for_each(site, &sites) {
			traits->has_cleanups |= site->landing_pad != 0;
			if (site->catches)
				traits->catcher = "exception handlers";
		}
	}
	return 0;
}

static int examine_unwinding(const struct code *code, const struct languages *languages,
			     struct traits *traits)
{
	bool has_no_names = traits->is_static && !(symbols_sources(code->symbols) & ~SOURCE_DYNSYM);

	traits->throws = uses(code, traits, NAMES("__cxa_throw")) ||
			 imports_find(code->imports, "_Unwind_RaiseException");
	traits->cancels_threads = uses(code, traits, NAMES("pthread_cancel"));
	traits->exits_threads = traits->cancels_threads || has_no_names ||
				uses(code, traits, NAMES("pthread_exit", "thrd_exit")) ||
				imports_find(code->imports, "_Unwind_ForcedUnwind");
	traits->cancels_anywhere = uses(code, traits, NAMES("pthread_setcanceltype"));
	traits->runs_under_c_cleanups = uses(code, traits,
					     NAMES("fopencookie", "dl_iterate_phdr", "scandir",
						   "scandir64", "scandirat", "scandirat64"));
	traits->long_jumps =
		uses(code, traits, NAMES("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"));
	if (languages->rust)
		traits->catcher = "Rust code";
	else if (languages->cxx && (languages->exception_tables || imports_cxx(code)))
		traits->catcher = "C++ code";
	traits->has_cleanups = traits->catcher;
	return examine_exception_tables(code, traits);
}

/*
 * OpenSSL's asynchronous jobs are coroutines, but run only for a caller that asks and then waits
 * for them. libffi moves the stack pointer within its caller's frame.
 */
static int examine_stacks(const struct code *code, struct traits *traits)
{
	bool is_library = code->object->soname;
	bool is_openssl =
		is_library && (defines(code, "ASYNC_start_job") || defines(code, "SSL_new"));
	struct stack_findings found;

	if (is_openssl || (is_library && defines(code, "ffi_call")))
		return 0;
	if (stack_scan(code, &found))
		return -ENOMEM;
	traits->copies_stacks = found.copies || defines(code, "aco_share_stack_new") ||
				defines(code, "_Z19co_alloc_sharestackji");
	traits->switches_stacks =
		found.switches || traits->copies_stacks ||
		(found.reads_pointer_guard && traits->long_jumps && !traits->is_static) ||
		uses_contexts(code, traits) ||
		uses(code, traits,
		     NAMES("ASYNC_start_job", "SSL_waiting_for_async", "SSL_get_all_async_fds",
			   "SSL_get_changed_async_fds", "SSL_set_async_callback"));
	traits->long_jumps |= found.long_jumps;
	/* A static longjmp asks about the signal stack without setting one. */
	traits->sets_signal_stack |= found.sets_signal_stack && !defines(code, "____longjmp_chk");
	return 0;
}

int traits_examine(const struct code *code, struct traits *traits)
{
	const struct runtime *runtime;
	struct languages languages;

	if (traits->examined || traits->kind != FILE_ORDINARY)
		return 0;
	runtime = find_runtime(code);
	languages = languages_detect(code->object, code->symbols);
	traits->stack_walker = runtime ? runtime->name : languages.go ? "Go" : NULL;
	traits->hides_stack_use = runtime && runtime->hides_stack_use;
	traits->generates_plain_code = defines(code, "pcre2_jit_compile_8") ||
				       defines(code, "pcre_study") ||
				       defines(code, "ffi_closure_alloc");
	traits->takes_backtraces =
		uses(code, traits, NAMES("backtrace", "_Unwind_Backtrace", "unw_backtrace"));
	traits->installs_seccomp = uses(code, traits, NAMES("seccomp_load"));
	traits->starts_programs =
		uses(code, traits,
		     NAMES("execl", "execle", "execlp", "execv", "execve", "execveat", "execvp",
			   "execvpe", "fexecve", "pidfd_spawn", "pidfd_spawnp", "popen",
			   "posix_spawn", "posix_spawnp", "system", "wordexp"));
	traits->sets_signal_stack = uses(code, traits, NAMES("sigaltstack"));
	traits->reports_overflows = languages.rust;
	if (examine_unwinding(code, &languages, traits))
		return -ENOMEM;
	if (languages.go || traits->hides_stack_use)
		traits->switches_stacks = uses_contexts(code, traits);
	else if (examine_stacks(code, traits))
		return -ENOMEM;
	/*
	 * CPython's signal stack is for crash reports, and comes from the heap, below the others.
	 */
	if (defines(code, "Py_Initialize"))
		traits->sets_signal_stack = false;
	traits->examined = true;
	return 0;
}
