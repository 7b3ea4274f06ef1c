# SPDX-License-Identifier: MIT
"""Measures uprof beside its peers. A missed target is printed; only a fault fails."""

import argparse
import platform
import sys
import tempfile
import time
import traceback
from pathlib import Path
from types import ModuleType

from harness import BUILD, Processes, Unavailable, missing_privileges
from harness.environment import sudo_user_keeps
from measures import (
    arguments,
    branch_probes,
    bts_decoding,
    budget,
    call_cost,
    counters,
    fast_calls,
    fast_share,
    flat_out,
    many_functions,
    memory,
    planning,
    reading,
    redis,
    sliding,
    stack_cost,
    stack_output,
    stat_overhead,
    switches,
    thread_cpu,
    watching,
)
from results import Results
from session import CPUS, Session

MEASURES = {
    module.__name__.split(".")[-1]: module
    for module in (
        call_cost,
        thread_cpu,
        arguments,
        counters,
        stat_overhead,
        sliding,
        many_functions,
        flat_out,
        memory,
        switches,
        redis,
        budget,
        watching,
        planning,
        reading,
        stack_cost,
        stack_output,
        fast_share,
        fast_calls,
        branch_probes,
        bts_decoding,
    )
}


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = cpuinfo.split("model name")[1].splitlines()[0].strip("\t: ")
    virtual = ", in a VM" if " hypervisor" in cpuinfo else ""
    return f"Linux {platform.release()} on {len(CPUS)} CPUs of {model}{virtual}"


def take(measure: ModuleType, results: Results, quick: bool) -> bool:
    """False if the measure broke."""
    try:
        with tempfile.TemporaryDirectory(prefix="uprof-bench-") as folder:
            with Processes(Path(folder)) as processes:
                measure.run(Session(processes, quick), results)
    except Unavailable as reason:
        print(f"  skipped: {reason}")
    except Exception:
        traceback.print_exc()
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MEASURES):
        parser.error(
            f"no measure {', '.join(unknown)}; there are {', '.join(MEASURES)}"
        )
    if missing := missing_privileges():
        parser.error(f"run this as root: no {missing}")

    print(describe_machine())
    print("Medians, with their ranges. A ratio is the median of each round's ratio.")
    if options.quick:
        print("This is a quick run: its figures mean nothing.")
    results, broken, start = Results(), [], time.monotonic()
    with sudo_user_keeps(BUILD):
        for name in options.names or MEASURES:
            print(
                f"\n{name}: {str(MEASURES[name].__doc__).splitlines()[0]}", flush=True
            )
            if not take(MEASURES[name], results, options.quick):
                broken.append(name)

    seconds = time.monotonic() - start
    print(
        f"\n{results.met} targets met, {len(results.missed)} missed, in {seconds:.0f} s"
    )
    for label in results.missed:
        print(f"  missed: {label}")
    for name in broken:
        print(f"  could not measure: {name}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
