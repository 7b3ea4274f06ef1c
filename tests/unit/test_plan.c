// SPDX-License-Identifier: MIT
/* The test plans its own process, so its own addresses are the truth. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "plan/plan.h"

#undef fail /* cmocka has one too */
#include <cmocka.h>

#define PAGE 4096

/* In assembly, so that no compiler option changes their shape. */
#define FUNCTION(name, body)                                                               \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n" body "\n.size " #name ", . - " #name "\n.popsection");               \
	void name(void)

FUNCTION(planned_leaf, "push %rbx; pop %rbx; ret");
FUNCTION(planned_other_leaf, "push %rbx; pop %rbx; ret");
FUNCTION(planned_calls_back, "push %rbx; call *%rdi; pop %rbx; ret");
FUNCTION(planned_jumps, "push %rbx; pop %rbx; jmp planned_leaf");
FUNCTION(planned_jumps_to_libc, "push %rbx; pop %rbx; jmp getppid@PLT");

#define REQUESTS(...)                                              \
	.requests = (const struct probe_request[]){ __VA_ARGS__ }, \
	.request_count = ARRAY_SIZE(((const struct probe_request[]){ __VA_ARGS__ }))

static void update(struct plan *plan, pid_t pid)
{
	struct error err;

	if (plan_add_process(plan, pid, &err))
		fail_msg("%s", err.message);
}

static struct plan *plan_process(pid_t pid, struct plan_options options)
{
	struct plan *plan;
	struct error err;

	assert_int_equal(plan_create(&options, &plan, &err), 0);
	update(plan, pid);
	return plan;
}

static size_t index_of(const struct plan *plan, const char *label)
{
	for (size_t i = 0; i < plan_function_count(plan); i++)
		if (!strcmp(plan_function(plan, i)->label, label))
			return i;
	fail_msg("%s is not planned", label);
	return 0;
}

static const struct planned_function *named(const struct plan *plan, const char *label)
{
	return plan_function(plan, index_of(plan, label));
}

static const struct site *site_of(const struct planned_function *function, enum site_role role)
{
	vec_for_each(site, &function->sites)
		if (site->role == role)
			return site;
	return NULL;
}

static void skip_if_sanitized(void)
{
	if (!dlsym(RTLD_DEFAULT, "__asan_init"))
		return;
	print_message("a sanitizer's runtime is itself evidence against a uretprobe\n");
	skip();
}

static void new_code_revokes_evidence_but_not_proof(void **state)
{
	skip_if_sanitized();

	struct plan_options options = { REQUESTS({ .pattern = "planned_leaf" },
						 { .pattern = "planned_calls_back" }) };
	struct plan *plan = plan_process(getpid(), options);
	const struct planned_function *proven = named(plan, "planned_leaf");
	const struct planned_function *trusted = named(plan, "planned_calls_back");
	void *generated;

	(void)state;
	update(plan, getpid());
	assert_int_equal(plan_function_count(plan), 2);
	assert_int_equal(trusted->method, METHOD_URETPROBE);
	assert_true(trusted->on_evidence);
	assert_null(site_of(trusted, SITE_RETURN));
	assert_int_equal(plan_stack_use(plan), STACKS_PLAIN);

	generated = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	update(plan, getpid());
	assert_int_equal(munmap(generated, PAGE), 0);
	update(plan, getpid());
	assert_int_equal(trusted->method, METHOD_SITES);
	assert_false(trusted->on_evidence);
	assert_non_null(site_of(trusted, SITE_RETURN));
	assert_non_null(strstr(trusted->reason, "generated code"));
	assert_int_equal(proven->method, METHOD_URETPROBE);
	assert_int_equal(plan_stack_use(plan), STACKS_SWITCHED);
	plan_free(plan);
}

static void a_library_that_comes_later_is_searched(void **state)
{
	struct plan_options options = { REQUESTS({ .pattern = "libresolv:inet_net_pton" }) };
	struct plan *plan = plan_process(getpid(), options);
	const struct planned_function *function;
	const struct site *entry;
	struct error err;
	uint64_t address;
	void *library;

	(void)state;
	assert_int_equal(plan_check_patterns(plan, &err), -ENOENT);
	library = dlopen("libresolv.so.2", RTLD_NOW);
	assert_non_null(library);
	update(plan, getpid());
	assert_int_equal(plan_check_patterns(plan, &err), 0);

	function = named(plan, "inet_net_pton");
	entry = site_of(function, SITE_ENTRY);
	assert_true(
		plan_runtime_address(plan, getpid(), function->file, entry->file_offset, &address));
	assert_int_equal(address - (entry->address - entry->body_address),
			 (uintptr_t)dlsym(library, "inet_net_pton"));
	dlclose(library);
	plan_free(plan);
}

static bool jump_is_to_planned(const char *jumper, const char *other)
{
	struct plan_options options = { REQUESTS({ .pattern = jumper }, { .pattern = other }),
					.returns = RETURNS_SITES };
	struct plan *plan = plan_process(getpid(), options);
	bool is_planned = site_of(named(plan, jumper), SITE_TAIL_JUMP)->target_is_planned;

	plan_free(plan);
	return is_planned;
}

static void tail_jumps_know_their_targets(void **state)
{
	(void)state;
	assert_true(jump_is_to_planned("planned_jumps", "planned_leaf"));
	assert_false(jump_is_to_planned("planned_jumps", "planned_other_leaf"));
	assert_true(jump_is_to_planned("planned_jumps_to_libc", "libc:getppid"));
	assert_false(jump_is_to_planned("planned_jumps_to_libc", "libc:getpid"));
}

static void the_loader_hook_is_where_the_loader_says(void **state)
{
	struct plan *plan = plan_process(getpid(), (struct plan_options){ 0 });
	const struct r_debug *debug = dlsym(RTLD_NEXT, "_r_debug");
	struct loader_hook hook;
	bool has_interpreter;
	struct error err;
	uint64_t address;

	(void)state;
	assert_int_equal(plan_find_loader_hook(plan, getpid(), &hook, &has_interpreter, &err), 1);
	assert_true(has_interpreter && hook.has_state);
	assert_true(plan_runtime_address(plan, getpid(), hook.file, hook.file_offset, &address));
	assert_int_equal(address, debug->r_brk);
	assert_int_equal(address + hook.state_distance, (uintptr_t)&debug->r_state);
	plan_free(plan);
}

/* Returns once the child, which then waits to be killed, has a filter that allows everything. */
static pid_t fork_with_filter(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog filter = { 1, &allow };
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
		raise(SIGSTOP);
		_exit(0);
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	return child;
}

static enum return_method method_of_leaf(pid_t pid, enum return_policy policy, bool filter_denies)
{
	struct plan_options options = { REQUESTS({ .pattern = "planned_leaf" }), .returns = policy,
					.kernel.seccomp_blocks_uretprobe = filter_denies };
	struct plan *plan = plan_process(pid, options);
	enum return_method method = named(plan, "planned_leaf")->method;

	plan_free(plan);
	return method;
}

static void seccomp_matters_only_where_it_denies_the_uretprobe(void **state)
{
	skip_if_sanitized();

	pid_t child = fork_with_filter();
	struct plan *plan = plan_process(child, (struct plan_options){ 0 });
	bool we_are_confined = prctl(PR_GET_SECCOMP);
	struct error err;

	(void)state;
	assert_int_equal(method_of_leaf(child, RETURNS_PROVEN, false), METHOD_URETPROBE);
	assert_int_equal(method_of_leaf(child, RETURNS_AUTO, true), METHOD_SITES);
	assert_int_equal(method_of_leaf(getpid(), RETURNS_AUTO, true),
			 we_are_confined ? METHOD_SITES : METHOD_URETPROBE);
	assert_int_equal(method_of_leaf(getpid(), RETURNS_PROVEN, true), METHOD_SITES);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_int_equal(plan_add_process(plan, child, &err), -ESRCH);
	plan_free(plan);
}

static void a_damaged_library_is_unknown_code(void **state)
{
	skip_if_sanitized();

	struct plan_options options = { REQUESTS({ .pattern = "planned_calls_back" }) };
	auto_close int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	auto_close int cut = memfd_create("cut-short", MFD_CLOEXEC);
	char start[100];
	struct plan *plan;
	void *mapped;

	(void)state;
	assert_int_equal(read(own, start, sizeof(start)), sizeof(start));
	assert_int_equal(write(cut, start, sizeof(start)), sizeof(start));
	mapped = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, cut, 0);
	plan = plan_process(getpid(), options);
	assert_int_equal(munmap(mapped, PAGE), 0);
	assert_int_equal(named(plan, "planned_calls_back")->method, METHOD_SITES);
	assert_non_null(strstr(named(plan, "planned_calls_back")->reason, "cut-short"));
	plan_free(plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(new_code_revokes_evidence_but_not_proof),
		cmocka_unit_test(a_library_that_comes_later_is_searched),
		cmocka_unit_test(tail_jumps_know_their_targets),
		cmocka_unit_test(the_loader_hook_is_where_the_loader_says),
		cmocka_unit_test(seccomp_matters_only_where_it_denies_the_uretprobe),
		cmocka_unit_test(a_damaged_library_is_unknown_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
