# SPDX-License-Identifier: MIT
"""Which cases a guest runs. Each start of uprof takes seconds under emulation."""

HOST_ONLY = (
    # They need a compiler.
    "test_make",
    # They need the manual, and the programs that it names.
    "test_docs_",
    # They probe thousands of sites, and a perf event is slow to detach.
    "test_everything_",
    "test_branch_probes.py::test_functions_of_sqlite",
    "test_branch_probes.py::test_all_of_sqlite",
    "test_branch_probes.py::test_a_callee_in_a_library",
    "test_branch_hazards.py::test_exceptions",
    # It compares clocks, which emulated probes disturb.
    "test_counters.py::test_software_counters",
    # They need many short bursts, and an emulated one is over after a few calls.
    "test_budget_hazards.py",
    # It needs windows that start several times a second.
    "test_watch.py::test_close_windows",
    # They need Prometheus, systemd and examples/.
    "test_watch_metrics.py",
    "test_watch_examples.py",
    # They need libsqlite3, binutils or perf.
    "test_bts",
    "test_edges.py::test_places_have",
    "test_edges.py::test_a_file_is_left_out",
    "test_stepping.py::test_a_library",
    # They allow microseconds of error, and an emulated probe takes tens of them.
    "test_clocks.py::test_wall_cpu_blocked_and_runqueue_times",
    "test_clocks.py::test_a_call_shorter_than_a_tick",
    "test_clocks.py::test_no_sleep_goes_missing",
)

# For each file, the starts of its cases' names. Every kind of hazard is here once.
SHORT = {
    "bad_input": ["a_missing_privilege"],
    "branch_probes": [
        "rare_branches_and_shared_sites[uretprobe]",
    ],
    "budget": ["the_meter_covers_what_the_target_lost"],
    "calls": [
        "nested_and_recursive_calls[uretprobe-gcc--O2]",
        "each_thread_has_its_own_rows[sites-gcc--O2]",
        "a_migrating_thread_keeps_its_order[16000-uretprobe]",
        "a_call_that_outlasts_the_capture_is_listed[uretprobe]",
    ],
    "clocks": ["statistics_agree_with_the_rows"],
    "counters": ["fresh_pages_are_counted_exactly"],
    "doctor": ["root_is_ready"],
    "early_exits": ["each_return_is_seen_once_with_its_value[copied-best]"],
    "filters": [
        "nested_calls_keep_their_own_samples[uretprobe]",
        "a_raised_call_has_only_its_entrys_samples[sites]",
        "strings_of_every_size_class",
    ],
    "hazard_files": [
        "the_mapped_program_is_probed[replaced-best]",
        "the_mapped_library_is_probed_after_an_upgrade[name]",
        "a_target_in_a_container[best]",
        "a_file_copied_up_is_traced_or_explained[best]",
    ],
    "hazard_late_changes": [
        "a_library_named_by_path_is_armed_beforehand[best]",
        "run_sees_the_first_call_of_a_loaded_library[best]",
        "auto_judges_a_harmful_library[throws-best]",
        "a_later_signal_handler_overrules_a_proof_in_each_process[plain-best]",
        "a_seccomp_filter_that_kills_on_uretprobe[this]",
        "auto_judges_a_later_seccomp_filter",
    ],
    "hazard_names": [
        "each_body_is_probed_and_no_call_counts_twice[parted-",
        "memcpy_is_the_implementation_that_libc_chose[lazily]",
        "cpp_names[shop::price-",
        "a_function_inlined_at_some_calls",
        "no_calls_because_another_file_interposes",
    ],
    "hazard_runtimes": [
        "go_counts_are_exact[descend-stripped]",
        "greenlets_yield_inside_a_call",
        "node_walks_its_stack",
    ],
    "hazard_sites": [
        "no_site_is_on_a_vector_instruction[auto]",
        "matches_that_cannot_be_probed_do_not_stop_the_rest[best]",
        "an_address_inside_an_instruction",
        "a_cold_part_belongs_to_its_function[sites]",
        "a_loop_whose_head_is_the_entry[auto]",
        "a_tail_jump_includes_a_probed_callee[sites]",
        "deep_recursion_under_a_uretprobe[best]",
        "calls_that_straddle_the_capture[auto]",
    ],
    "hazard_stacks": [
        "coroutines_yield_inside_a_call[by_hand-program]",
        "a_coroutine_resumes_on_another_thread[ucontext]",
        "a_call_in_a_handler_on_an_alternate_stack[above]",
        "code_that_reads_a_return_address[setjmp-libc.so.6:_setjmp]",
        "code_that_reads_a_return_address[dlopen-jumps_to_dlopen]",
        "code_that_reads_a_return_address[backtrace-above_backtrace]",
    ],
    "hazard_unwinding": [
        "an_exception_passes_through[gcc--O2]",
        "a_leaving_thread_runs_its_destructors[cancel-best]",
        "a_new_thread_takes_the_stack_of_one_that_left_inside_calls",
        "a_rust_panic_passes_through[auto]",
        "longjmp_raises_and_later_rows_are_exact[0-uretprobe]",
        "the_exit_of_a_thread_or_the_process_raises[uretprobe-best]",
    ],
    "numbering": ["a_nested_step_restores_the_outer_one[uretprobe]"],
    "overwrites": ["watch_goes_on_with_the_new_code"],
    "privileges": [
        "the_named_capabilities_attach[own-auto-best]",
        "the_named_capabilities_attach[other-sites-best]",
        "a_dropped_capability_is_named[own-best]",
        "a_dropped_capability_is_named[other-best]",
    ],
    "processes": [
        "threads_made_before_and_after_attach[best]",
        "the_main_thread_exits_before_attach[best]",
        "the_main_thread_exits_after_attach[uretprobe-best]",
        "an_exec_from_any_thread[thread_exec-best]",
        "a_fork_inside_a_call_makes_one_row[uretprobe-best]",
        "an_untraced_child_is_cleaned[best]",
    ],
    "processes_follow": [
        "follow_takes_in_children_and_execs[best]",
        "binary_sees_every_user_of_the_file[best]",
    ],
    "processes_namespaces": [
        "ids_are_those_of_uprofs_namespace[best]",
        "the_targets_pid_is_recycled[same_file-hand_over-best]",
    ],
    "rings": ["a_ring_keeps_the_newest_calls[100]"],
    "run": ["the_first_and_last_calls_are_counted[uretprobe-gcc--O2]"],
    "sampler": ["samples_have_the_ids_and_the_clock_of_rows[pid_namespace]"],
    "sliding": ["a_program_built_with_cet[gcc-uretprobe]"],
    "snapshots": ["the_slow_call_is_in_its_snapshot[uretprobe]"],
    "spans": ["a_span_crosses_threads_by_its_key[ret-uretprobe]"],
    "states_tracepoints": ["loopback_connections", "fields_of_each_shape"],
    "stopping": ["sigkill_of_uprof_restores_the_code[-uretprobe]"],
    "unwinding": ["stacks_lead_through_probes[uretprobe]"],
}

SHORT_STARTS = tuple(
    f"test_{file}.py::test_{start}"
    for file, starts in SHORT.items()
    for start in starts
)

# Between them these load every BPF program, which each kernel's verifier must accept.
IN_EVERY_GUEST = (
    "test_branch_probes.py",
    "test_budget.py::test_the_meter_covers_what_the_target_lost[sites]",
    "test_calls.py::test_nested",
    "test_calls.py::test_each_thread",
    "test_counters.py::test_fresh_pages_are_counted_exactly[sites]",
    "test_filters.py::test_strings",
    "test_states_tracepoints.py::test_loopback",
    "test_unwinding.py",
)


def choose(known: list[str], long: bool) -> list[str]:
    if long:
        return [case for case in known if not case.startswith(HOST_ONLY)]
    return [case for case in known if case.startswith(SHORT_STARTS)]


def share_of(cases: list[str], guest: int, guests: int) -> list[str]:
    """One guest's part, where the cases are dealt out."""
    others = [case for case in cases if not case.startswith(IN_EVERY_GUEST)]
    theirs = set(others) - set(others[guest::guests])
    return [case for case in cases if case not in theirs]


def missing(known: list[str]) -> list[str]:
    """Entries of SHORT whose test has been renamed or removed."""
    return [s for s in SHORT_STARTS if not any(case.startswith(s) for case in known)]


def loading_every_program() -> str:
    """An expression for pytest's -k: the short cases that run in every guest."""
    starts = {
        max(short, common, key=len)
        for short in SHORT_STARTS
        for common in IN_EVERY_GUEST
        if short.startswith(common) or common.startswith(short)
    }
    return " or ".join(f"({start.replace('::', ' and ')})" for start in sorted(starts))


if __name__ == "__main__":
    print(loading_every_program())
