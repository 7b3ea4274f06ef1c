# SPDX-License-Identifier: MIT
"""Signal handlers that throw through a function which is harmless in itself."""

import pytest
from support.hazards import hazard, odd_ones, outcomes
from support.listing import listed

FAILS = 'fail("signal " + std::to_string(number))'
STATIC_RUNTIME = "-O2 -static-libstdc++ -static-libgcc"
STRIPPED = "-s -Wl,--export-dynamic-symbol=divide"


def with_handler(body, flags, apart=False):
    flags = [*flags.split(), "-fnon-call-exceptions", f"-DHANDLER={body}"]
    if not apart:
        return hazard("handler_throws.cc", "handler_failures.cc", flags=flags)
    library = hazard("handler_failures.cc", shared=True)
    return hazard("handler_throws.cc", flags=flags, libraries=[library])


@pytest.mark.bpf
@pytest.mark.parametrize(
    "body, flags, apart",
    [
        pytest.param(FAILS, "-O0", False, id="far"),
        pytest.param(f"if (number) {FAILS}", "-O0", False, id="far_and_may_return"),
        pytest.param(f"if (number) {FAILS}", "-O0 -static", False, id="static"),
        pytest.param(
            "fail_if(number)", f"{STATIC_RUNTIME} {STRIPPED}", False, id="bare"
        ),
        pytest.param("fail_if(number)", "-O2", True, id="in_a_library"),
        pytest.param(
            "if (number) std::rethrow_exception(prepared)", "-O2", False, id="rethrow"
        ),
        pytest.param(
            'if (number) std::__throw_overflow_error("")', "-O2", False, id="helper"
        ),
        pytest.param(
            'if (number) std::throw_with_nested(std::runtime_error(""))',
            "-O0",
            False,
            id="nested",
        ),
        pytest.param('std::__throw_logic_error("")', "-O2", False, id="check"),
        pytest.param("hook(true); __builtin_unreachable()", "-O2", False, id="pointer"),
    ],
)
def test_a_handler_throws_through_a_proven_function(uprof, body, flags, apart):
    program = with_handler(body, flags, apart)
    tracer = uprof.run("-f", "divide", "--returns", "proven", "--", program)
    assert outcomes(tracer.finish(), "divide") == odd_ones(10)
    assert tracer.process.stdout.count("caught") == 5


LOGS = 'journal.push_back("signal " + std::to_string(number)); std::cerr << std::endl'


@pytest.mark.parametrize(
    "body, flags",
    [
        pytest.param(LOGS, "-O0", id="logs"),
        pytest.param(LOGS, "-O2", id="logs_inline"),
        pytest.param(LOGS, STATIC_RUNTIME, id="logs_with_own_runtime"),
        pytest.param('write(2, "!", 1)', "-O2 -static -Wno-unused-result", id="writes"),
        pytest.param(f"{LOGS}; _exit(1)", "-O2", id="exits"),
        pytest.param("std::terminate()", "-O2", id="terminates"),
        pytest.param("siglongjmp(recovery, 1)", "-O2", id="jumps"),
    ],
)
def test_a_handler_that_does_not_throw_leaves_the_proof(uprof, body, flags):
    divide = listed(uprof, with_handler(body, flags), "divide")["divide"]
    assert divide["returns"] == "uretprobe", divide["reason"]
