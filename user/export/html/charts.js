// SPDX-License-Identifier: MIT
/* global data, byId, duration, count, plural */
/* exported drawHistogram, drawTimeline */
"use strict";

const MARGIN = { left: 52, right: 12, top: 20, bottom: 22 };
const TICK_SPACING = { x: 64, y: 30 };
const MIN_BAR = 3; // pixels, so that one call among millions shows

class Chart {
  constructor(id, description) {
    this.svg = byId(id);
    this.svg.replaceChildren();
    this.svg.setAttribute("aria-label", description);
    this.left = MARGIN.left;
    this.right = this.svg.clientWidth - MARGIN.right;
    this.top = MARGIN.top;
    this.bottom = this.svg.clientHeight - MARGIN.bottom;
  }

  add(tag, attributes, parent = this.svg) {
    const shape = document.createElementNS(this.svg.namespaceURI, tag);
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
    return parent.appendChild(shape);
  }

  addWithTip(tag, attributes, tip) {
    this.add("title", {}, this.add(tag, attributes)).textContent = tip;
  }

  label(x, y, anchor, text) {
    this.add("text", { x, y, "text-anchor": anchor }).textContent = text;
  }

  sayInstead(text) {
    this.label(this.svg.clientWidth / 2, this.bottom / 2, "middle", text);
    this.svg.setAttribute("aria-label", text);
  }

  xTick(x, text) {
    this.add("line", { class: "grid", x1: x, x2: x, y1: this.bottom, y2: this.bottom + 4 });
    this.label(x, this.bottom + 16, x > this.right - MARGIN.right ? "end" : "middle", text);
  }

  yTick(y, text) {
    this.add("line", { class: "grid", x1: this.left, x2: this.right, y1: y, y2: y });
    this.label(this.left - 6, y + 4, "end", text);
  }
}

const linear = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);

function logarithmic(from, to, start, end) {
  const scale = linear(Math.log(from), Math.log(to), start, end);
  return (value) => scale(Math.log(Math.max(value, 1)));
}

function linearTicks(from, to, most, leastStep = 1) {
  const rough = Math.max((to - from) / Math.max(most, 1), leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

function logTicks(from, to, most) {
  if (to / from < 5) return linearTicks(from, to, most - 1);
  const decades = Array.from({ length: 19 }, (_, power) => 10 ** power);
  const [fine, middling, coarse] = [[1, 2, 5], [1, 3], [1]].map((multiples) =>
    decades.flatMap((decade) => multiples.map((multiple) => multiple * decade))
      .filter((tick) => tick >= from && tick <= to));
  const stride = Math.ceil(coarse.length / Math.max(most, 1));
  return [fine, middling].find((ticks) => ticks.length <= most) || coarse.filter((_, i) => i % stride === 0);
}

const roundDuration = (ns) => duration(ns).replace(/\.0+ |(\.\d)0 /, "$1 ");
const binStart = (bins, index) => 2 ** ((bins.first + index) / bins.perOctave);
const binRange = (bins, index) => `${duration(binStart(bins, index))} to ${duration(binStart(bins, index + 1))}`;

function drawHistogram(fn) {
  const { bins, wall } = fn;
  const chart = new Chart("histogram",
    `Histogram of wall time: median ${duration(wall.p50)}, p99 ${duration(wall.p99)}, maximum ${duration(wall.max)}`);
  byId("histogram-scope").textContent = bins
    ? `${plural(bins.counts.reduce((a, b) => a + b), "call")}${fn.coversAll ? "" : ", the retained rows"}`
    : "";
  if (!bins) return chart.sayInstead("No call has a known duration.");

  const [from, to] = [binStart(bins, -1), binStart(bins, bins.counts.length + 1)];
  const tallest = Math.max(...bins.counts);
  const x = logarithmic(from, to, chart.left, chart.right);
  const y = linear(0, tallest, chart.bottom, chart.top);
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  linearTicks(0, tallest, 5).forEach((tick) => chart.yTick(y(tick), compact.format(tick)));
  logTicks(from, to, (chart.right - chart.left) / TICK_SPACING.x)
    .forEach((tick) => chart.xTick(x(tick), roundDuration(tick)));
  bins.counts.forEach((calls, bin) => {
    if (!calls) return;
    const left = x(binStart(bins, bin));
    const width = Math.max(x(binStart(bins, bin + 1)) - left - 1, 1);
    const height = Math.max(chart.bottom - y(calls), MIN_BAR);
    chart.addWithTip("rect", { class: "bar", x: left, y: chart.bottom - height, width, height, rx: 1 },
      `${binRange(bins, bin)}: ${plural(calls, "call")}`);
  });
  let last = -Infinity;
  for (const key of ["p50", "p99", "max"]) {
    const at = x(wall[key]);
    if (at - last < TICK_SPACING.y) continue;
    chart.add("line", { class: "rule", x1: at, x2: at, y1: chart.top - 4, y2: chart.bottom });
    chart.label(at, chart.top - 8, "middle", key);
    last = at;
  }
}

// Each column of the timeline is a flat list of pairs: a bin, and how many calls fell in it.
function drawCells(chart, { bins, timeline }, x, y) {
  const columnNs = (timeline.toNs - timeline.fromNs) / timeline.columns.length;
  const fullest = Math.max(2, ...timeline.columns.flat().filter((_, i) => i % 2));
  timeline.columns.forEach((pairs, column) => {
    const start = timeline.fromNs + column * columnNs;
    for (let i = 0; i < pairs.length; i += 2) {
      const [bin, calls] = [pairs[i], pairs[i + 1]];
      const top = y(binStart(bins, bin + 1));
      chart.addWithTip("rect", {
        class: "cell",
        x: x(start),
        y: top,
        width: Math.max(x(start + columnNs) - x(start), 1),
        height: y(binStart(bins, bin)) - top,
        opacity: 0.3 + (0.7 * Math.log(calls)) / Math.log(fullest),
      }, `${binRange(bins, bin)}: ${plural(calls, "call")} at ${duration(start)}`);
    }
  });
}

function drawTimeAxis(chart, from, to, x) {
  const ticks = linearTicks(from, to, (chart.right - chart.left) / TICK_SPACING.x / 1.3);
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : to - from;
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step)), 0), 9);
  ticks.forEach((tick) => chart.xTick(x(tick), `${(tick / 1e9).toFixed(decimals)} s`));
}

function drawTimeline(fn) {
  const { bins, timeline } = fn;
  const chart = new Chart("timeline", "Wall time of calls by when they ended. The slowest are listed below.");
  const wrapped = fn.rows < fn.calls;
  const dots = wrapped && fn.slowestCoversAll ? "the slowest of all" : "their slowest";
  byId("zoom-label").hidden = !timeline;
  byId("timeline-scope").textContent = timeline
    ? `${wrapped ? `the newest ${count(fn.rows)} rows` : plural(fn.rows, "row")}; dots: ${dots}`
    : "";
  if (!timeline) return chart.sayInstead("No retained row has a known duration.");

  const [from, to] = byId("zoom").checked
    ? [timeline.fromNs, timeline.toNs]
    : [Math.min(0, timeline.fromNs), Math.max(data.windowNs, timeline.toNs)];
  const [least, most] = [binStart(bins, -1), binStart(bins, bins.counts.length + 1)];
  const x = linear(from, to, chart.left, chart.right);
  const y = logarithmic(least, most, chart.bottom, chart.top);
  const gap = wrapped ? x(timeline.fromNs) - chart.left : 0;
  chart.add("rect", { class: "gap", x: chart.left, y: chart.top, width: gap, height: chart.bottom - chart.top });
  if (gap > 2 * TICK_SPACING.x) chart.label(chart.left + gap / 2, chart.top - 8, "middle", "rows no longer kept");
  logTicks(least, most, (chart.bottom - chart.top) / TICK_SPACING.y)
    .forEach((tick) => chart.yTick(y(tick), roundDuration(tick)));
  drawTimeAxis(chart, from, to, x);
  drawCells(chart, fn, x, y);
  for (const call of fn.slowest.filter(({ endNs }) => endNs >= from && endNs <= to)) {
    const args = call.args.map(([name, value]) => `\n${name}=${value === null ? "(unread)" : value}`);
    chart.addWithTip("circle", { class: "outlier", cx: x(call.endNs), cy: y(call.wallNs), r: 4 },
      `${duration(call.wallNs)} at ${duration(call.endNs)}${args.join("")}`);
  }
}
