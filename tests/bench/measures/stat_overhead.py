# SPDX-License-Identifier: MIT
"""The time that `uprof stat` and hyperfine without a shell each give for `true`."""

import json

from results import Results, ratios
from session import Session


def run(session: Session, results: Results) -> None:
    runs = session.size(1000)

    def uprof() -> float:
        options = ["--warmup=10", f"--repeat={runs}", "--cpu=none"]
        [result] = session.uprof.json("stat", *options, "true")["commands"]
        return float(result["wallNs"]["mean"]) / 1e3

    def hyperfine() -> float:
        options = ["-N", "--warmup=10", f"--runs={runs}", "--export-json=peer.json"]
        process = session.spawn("hyperfine", *options, "true")
        if process.wait().returncode:
            raise RuntimeError(f"failed: {process}")
        [result] = json.loads((session.folder / "peer.json").read_text())["results"]
        return float(result["mean"]) * 1e6

    times = session.alternate(7, {"uprof stat": uprof, "hyperfine -N": hyperfine})
    results.show_each(times, "us")
    results.at_most(1, "uprof stat / hyperfine -N", ratios(*times.values()), "x")
