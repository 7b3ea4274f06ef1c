// SPDX-License-Identifier: MIT
/* global data, byId, element, duration, count, percent */
/* global showFunctions, markSelected, showSlowest, drawHistogram, drawTimeline, showFlame, showStacks */
/* global showStates */
"use strict";

const joinKnown = (...parts) => parts.filter(Boolean).join(" · ");

function showHeader() {
  const sum = (figure) => data.functions.reduce((total, fn) => total + figure(fn), 0);
  const calls = sum((fn) => fn.calls);
  const rows = sum((fn) => fn.rows);
  const lost = sum((fn) => fn.lost);
  const cost = sum((fn) => (fn.isSpan ? 0 : fn.costNs * (fn.calls + fn.filtered + fn.lost)));
  const hasCalls = data.functions.length > 0 || !(data.stacks || data.states.length);
  const ofCalls = [
    ["calls seen", count(calls)],
    ["kept as rows", rows < calls && rows > 0.99 * calls ? ">99%" : percent(rows, calls)],
    ["lost", count(lost), lost > 0],
    ["probe cost", cost ? `≈ ${duration(cost)}` : "unknown"],
  ];
  const ofStacks = data.stacks && [
    ["stack samples", count(data.stacks.samples)],
    ["whole stacks", data.stacks.whole],
    ["samples lost", count(data.stacks.lost), data.stacks.lost > 0],
  ];
  const totals = [["window", duration(data.windowNs)], ...(hasCalls ? ofCalls : []), ...(ofStacks || [])];
  const startedAt = data.startedAt.replace(/T([\d:]+)(\.\d+)?Z$/, " $1 UTC");
  document.title = joinKnown(data.program, "uprof");
  byId("program").textContent = data.program || "capture";
  byId("origin").textContent = joinKnown(data.pid && `pid ${data.pid}`, data.host, startedAt);
  byId("comment").textContent = data.comment;
  byId("totals").append(...totals.map(([name, value, warns]) =>
    element("div", {}, element("dt", {}, name), element("dd", { className: warns ? "warning" : "" }, value))));
  byId("notes").append(...data.notes.split("\n").filter(Boolean).map((note) =>
    element("li", { className: /^(warning:|[!*?]) /.test(note) ? "warning" : "" }, note)));
}

function start() {
  let selected = null;
  const rows = showFunctions(select);
  const drawCharts = () => [drawHistogram, drawTimeline].forEach((draw) => draw(selected));
  const listSlowest = () => showSlowest(byId("everywhere").checked ? data.functions : [selected]);

  function select(fn) {
    if (selected) markSelected(rows.get(selected), false);
    markSelected(rows.get(fn), true);
    selected = fn;
    byId("selected").textContent = fn.name;
    byId("facts").textContent = joinKnown(
      fn.file.split("/").pop(),
      fn.where && `only where ${fn.where}`,
      fn.returns && (fn.returns === "span" ? "a span" : `returns by ${fn.returns}`),
      fn.costNs && `probe cost about ${duration(fn.costNs)} a call`);
    byId("facts").title = fn.file;
    drawCharts();
    listSlowest();
  }

  showHeader();
  showFlame();
  if (!data.functions.length) document.querySelectorAll("section").forEach((section) => (section.hidden = true));
  if (data.stacks) showStacks();
  showStates();
  if (!data.functions.length) return;
  select(data.functions[0]);
  byId("zoom").onchange = window.onresize = drawCharts;
  byId("everywhere").onchange = listSlowest;
}

start();
