# SPDX-License-Identifier: MIT
"""Prints medians, ratios, and whether each target was met."""

import statistics
from typing import Mapping, Sequence


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratios(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    """Round by round, so that a slow spell of the machine falls on both sides."""
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


class Results:
    def __init__(self) -> None:
        self.met = 0
        self.missed: list[str] = []

    def show(
        self, label: str, samples: Sequence[float], unit: str, note: str = ""
    ) -> None:
        median = f"{number(statistics.median(samples)):>10} {unit}"
        spread = f"{number(min(samples))} to {number(max(samples))}, n={len(samples)}"
        spread = f"({spread})" if len(samples) > 1 else ""
        print(f"  {label:<46}{median:<18}{spread:<32}{note}".rstrip(), flush=True)

    def show_each(self, samples: Mapping[str, Sequence[float]], unit: str) -> None:
        for label, values in samples.items():
            self.show(label, values, unit)

    def at_most(
        self, limit: float, label: str, samples: Sequence[float], unit: str
    ) -> None:
        """Judges the median."""
        met = statistics.median(samples) <= limit
        self.met += met
        if not met:
            self.missed.append(label)
        verdict = "met" if met else "MISSED"
        self.show(label, samples, unit, f"{verdict}: at most {number(limit)}")
