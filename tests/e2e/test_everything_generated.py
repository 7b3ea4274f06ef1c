# SPDX-License-Identifier: MIT
"""Every function of generated programs, against callgrind and their own counts."""

from collections import Counter

import pytest
from support.generated import CALLGRIND_DIFFERS, Program
from harness import LONG, build

pytestmark = pytest.mark.bpf

# Twenty seeds in a row have each compiler, language and level together once.
SEEDS = range(200 if LONG else 20)


def callgrind_counts(spawn, program, profile):
    options = ["--compress-strings=no", "--separate-recs=1", "--run-libc-freeres=no"]
    options += ["--read-inline-info=no", f"--callgrind-out-file={profile}"]
    result = spawn("valgrind", "--tool=callgrind", *options, program).wait()
    assert result.returncode == 0, result.stderr
    counts, callee = Counter(), None
    for line in profile.read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "cfn":
            callee = value
        elif key == "calls":
            counts[callee] += int(value.split()[0])
    return counts


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_equal_callgrinds_and_the_programs_own(spawn, uprof, tmp_path, seed):
    made = Program(seed)
    source = tmp_path / ("generated.cc" if made.is_cpp else "generated.c")
    source.write_text(made.source())
    program = build(source, compiler=made.compiler, flags=made.flags)
    print(program, made.compiler, *made.flags)
    untraced = spawn(program).wait()
    assert untraced.returncode == 0
    own_counts = [[*map(int, line.split())] for line in untraced.stdout.splitlines()]
    by_callgrind = callgrind_counts(spawn, program, tmp_path / "callgrind.out")

    for returns in "auto", "sites":
        tracer = uprof.run("-f", "gen_*", "--returns", returns, "--", program)
        capture = tracer.finish()
        assert tracer.process.stdout == untraced.stdout
        assert capture.timing.keys() == {function.name for function in made.functions}
        for function, (calls, raised, turns) in zip(made.functions, own_counts):
            name = function.name
            seen, where = capture.exact_calls(name), (name, returns)
            assert seen in (calls, calls + turns), where
            assert sum(row.raised for row in capture.rows(name)) == raised, where
            if function.kind not in CALLGRIND_DIFFERS:
                assert seen == by_callgrind[name], where
        assert not any(capture.errors.values()), (capture.errors, returns)
