# SPDX-License-Identifier: MIT
"""Speed lost under --budget 2: a 100 ns function flat out, and redis with malloc."""

from functools import partial
from typing import Callable

from busy_redis import Twins
from harness import Process, build
from results import Results, ratios
from session import Session
from tools import Uprof

MAX_LOST_PERCENT = 3
# The machine's noise is as large as the effect.
ROUNDS = 25


class Budgeted(Uprof):
    name = "uprof --budget 2"
    options = ("--budget", "2")

    def stop(self) -> None:
        super().stop()
        # A function that is never armed again would meet any target.
        if "stays disarmed" in self.process.stderr:
            raise RuntimeError(f"{self.name} gave up:\n{self.process.stderr}")


def traced(
    session: Session,
    kind: type[Uprof],
    target: Process,
    function: str,
    rate: Callable[[], float],
) -> float:
    tool = kind(session, target, [function])
    result = rate()
    tool.stop()
    if not tool.counted():
        raise RuntimeError(f"{tool.name} saw no call of {function}")
    return result


def compare(
    session: Session,
    results: Results,
    label: str,
    target: Process,
    function: str,
    rate: Callable[[], float],
    unit: str,
) -> None:
    def under(kind: type[Uprof]) -> Callable[[], float]:
        return partial(traced, session, kind, target, function, rate)

    rates = session.alternate(ROUNDS, {"no tool": rate, Budgeted.name: under(Budgeted)})
    rates |= session.alternate(1, {"no budget": under(Uprof)})
    results.show_each({f"{label}, {name}": rates[name] for name in rates}, unit)
    lost = [100 * (1 - r) for r in ratios(rates[Budgeted.name], rates["no tool"])]
    results.at_most(MAX_LOST_PERCENT, f"{label}: speed lost", lost, "%")


def run(session: Session, results: Results) -> None:
    target = session.spawn(build("budget.c", flags=["-O2"]))
    target.expect("ready")
    milliseconds = session.size(1200)

    def ask(workload: str) -> list[int]:
        return [*map(int, target.ask(f"{workload} {milliseconds} 1 0").split())]

    def calls_a_second() -> float:
        return 1000 * ask("flat")[0] / milliseconds

    def worst_percent() -> float:
        return ask("mixed")[2] / 100

    compare(session, results, "flat out", target, "hot", calls_a_second, "/s")
    case = partial(traced, session, Budgeted, target, "hot", worst_percent)
    worst = session.alternate(3, {"worst": case})["worst"]
    results.at_most(2, "flat out: worst second under a breakpoint", worst, "%")

    twins = Twins(session)

    def useful_percent() -> float:
        return 100 * twins.useful_share(milliseconds / 1000)

    compare(session, results, "redis", twins.traced, "malloc", useful_percent, "%")
