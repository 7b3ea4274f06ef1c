// SPDX-License-Identifier: MIT
/* global data, byId, element, duration, count, percent, plural, showFlameGraph */
/* exported showStacks */
"use strict";

function describeSampledFrame(frame, root) {
  if (frame === root) return `${plural(data.stacks.samples, "sample")}, about ${duration(root.totalNs)} of CPU time`;
  return `${frame.name}: ${plural(frame.count, "sample")} (${percent(frame.totalNs, root.totalNs)}), ` +
    `about ${duration(frame.totalNs)}, self ${percent(frame.selfNs, root.totalNs)}`;
}

function sampledRow(tag, [name, file, ...figures]) {
  const text = (words) => element(tag, { className: "text", title: words }, element("span", { className: "name" }, words));
  return element("tr", {}, text(name), text(file), ...figures.map((figure) => element(tag, {}, figure)));
}

function showStacks() {
  const { functions, notes, frames } = data.stacks;
  byId("stack-notes").append(...notes.map(([words, warns]) => element("p", { className: warns ? "warning" : "quiet" }, words)));
  byId("stacks").hidden = false;
  if (!frames.length) return;
  byId("sampled").hidden = false;
  byId("sampled-functions").append(
    element("thead", {}, sampledRow("th", ["function", "file", "self", "total", "self samples"])),
    element("tbody", {}, ...functions.map((row) => sampledRow("td", [...row.slice(0, 4), count(row[4])]))));
  showFlameGraph("stack-flame", data.stacks, describeSampledFrame);
}
