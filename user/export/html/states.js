// SPDX-License-Identifier: MIT
/* global data, element, duration, count, fillTable */
/* exported showStates */
"use strict";

function stateTable(rows, byKey) {
  const text = (title) => ({
    title, isText: true, byName: true, value: (row) => row[title], show: (name) => element("bdi", {}, name),
  });
  const figure = (title) => ({ title, value: (row) => row.durationNs[title], show: duration });
  const table = element("table");
  fillTable(table, [
    ...(byKey ? [text("key")] : []),
    text("state"),
    { title: "count", value: (row) => row.count, show: count },
    ...["total", "mean", "stdev", "min", "p50", "p90", "p99", "max"].map(figure),
    { title: "open", value: (row) => row.open, show: count },
    { title: "oldest open", value: (row) => row.longestOpenNs, show: duration },
  ], rows, "total");
  return element("div", { className: "scroller", tabIndex: 0 }, table);
}

function showStates() {
  document.querySelector("main").append(...data.states.map((source) =>
    element("section", { className: "states" },
      element("div", { className: "heading" }, element("h2", {}, "States of ", element("bdi", {}, source.heading))),
      stateTable(source.overall, false),
      ...(source.hasKey ? [element("h3", {}, "By key"), stateTable(source.byKey, true)] : []),
      ...source.notes.split("\n").filter(Boolean).map((note) =>
        element("p", { className: note.startsWith("warning:") ? "warning" : "quiet" }, note)))));
}
