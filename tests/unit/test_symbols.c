// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "symbols/confined.h"
#include "symbols/eh_frame.h"
#include "symbols/mappings.h"
#include "symbols/names.h"
#include "symbols/process.h"
#include "symbols/symbols.h"

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

static struct error err;

static void suffixes_are_told_from_names(void **state)
{
	static const char *const cases[][3] = {
		{ "f", "f", "" },
		{ "f.cold", "f", "f" },
		{ "f.cold.12", "f", "f" },
		{ "list.clone", "list.clone", "" },
		{ "f.clone.1.cold", "f", "f.clone.1" },
		{ "f.part.0.isra.0.cold", "f", "f.part.0.isra.0" },
		{ "f.lto_priv.0", "f", "" },
		{ "f.llvm.123456", "f", "" },
		{ "f.colder", "f.colder", "" },
		{ "a..cold..b", "a..cold..b", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(name_base_length(cases[i][0]), strlen(cases[i][1]));
		assert_int_equal(name_parent_length(cases[i][0]), strlen(cases[i][2]));
	}
}

static void a_running_function_leads_back_to_its_symbol(void **state)
{
	uint64_t running = (uintptr_t)name_hash, address = 0, offset = 0;
	struct symbol_options options = { .root = OUR_ROOT };
	struct mappings mappings;
	struct object *object;
	struct symbols *symbols;
	struct eh_frame *frames;
	struct cfa_rule rule;
	uint8_t code[16];

	(void)state;
	assert_int_equal(mappings_read(getpid(), &mappings, &err), 0);

	const struct mapping *mapping = mappings_find(&mappings, running);
	int fd = mapping_open(&mappings, mapping, &err);

	assert_true(mapping->is_program);
	assert_int_equal(object_open(fd, mapping->path, &object, &err), 0);
	assert_true(object_offset_to_address(object, running - mapping->start + mapping->offset,
					     &address));
	assert_true(object_address_to_offset(object, address, &offset));
	assert_int_equal(mapping->start + offset - mapping->offset, running);
	assert_int_equal(process_read_memory(getpid(), running, code, sizeof(code), &err), 0);
	assert_memory_equal(object_bytes(object, address, sizeof(code)), code, sizeof(code));
	assert_null(object_bytes(object, address, UINT64_MAX));

	assert_int_equal(symbols_load(object, &options, &symbols, &err), 0);
	assert_string_equal(symbols_containing(symbols, address + 1)->name, "name_hash");
	assert_null(symbols_at(symbols, address + 1, NULL));

	assert_int_equal(eh_frame_load(object, &frames, &err), 0);
	assert_true(eh_frame_cfa(frames, address, &rule) && cfa_is_as_at_entry(&rule));
	assert_true(eh_frame_cfa(frames, object->entry + 8, &rule) && rule.return_undefined);
	eh_frame_free(frames);
	symbols_free(symbols);
	object_close(object);
	mappings_free(&mappings);
}

static void an_unmapped_address_and_a_zombie_are_errors(void **state)
{
	struct mappings mappings;
	siginfo_t ending;
	uint8_t byte;
	pid_t child = fork();

	(void)state;
	if (!child)
		_exit(0);
	assert_int_equal(waitid(P_PID, child, &ending, WEXITED | WNOWAIT), 0);
	assert_int_equal(mappings_read(child, &mappings, &err), -ESRCH);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_int_equal(process_read_memory(getpid(), 8, &byte, 1, &err), -EFAULT);
}

static void *read_traits_under_filter(void *traits)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog filter = { 1, &allow };

	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		process_read_traits(getpid(), traits, &err);
	return NULL;
}

static void a_filter_on_any_thread_is_seen(void **state)
{
	struct process_traits traits;
	pthread_t thread;

	(void)state;
	assert_int_equal(process_read_traits(getpid(), &traits, &err), 0);
	assert_int_equal(traits.seccomp, prctl(PR_GET_SECCOMP) > 0);
	assert_int_equal(pthread_create(&thread, NULL, read_traits_under_filter, &traits), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_true(traits.seccomp);
}

static int misbehave(const void *how, int output)
{
	volatile bool spinning = !strcmp(how, "spin");

	while (spinning)
		;
	if (!strcmp(how, "crash"))
		abort();
	if (write(output, how, strlen(how)) < 0)
		return -EPIPE;
	return open("/dev/null", O_RDONLY | O_CLOEXEC) < 0 ? -errno : 0;
}

static void a_confined_job_cannot_spin_crash_us_or_open(void **state)
{
	auto_vec byte_list answer = { 0 };

	(void)state;
	assert_int_equal(confined_run(misbehave, "spin", &answer), -ETIMEDOUT);
	assert_int_equal(confined_run(misbehave, "crash", &answer), -EBADMSG);
	assert_int_equal(confined_run(misbehave, "open", &answer), -EMFILE);
	assert_int_equal(answer.count, strlen("open"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(suffixes_are_told_from_names),
		cmocka_unit_test(a_running_function_leads_back_to_its_symbol),
		cmocka_unit_test(an_unmapped_address_and_a_zombie_are_errors),
		cmocka_unit_test(a_confined_job_cannot_spin_crash_us_or_open),
		cmocka_unit_test(a_filter_on_any_thread_is_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
