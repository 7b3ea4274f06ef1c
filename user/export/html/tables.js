// SPDX-License-Identifier: MIT
/* global data, byId, element, duration, count, percent */
/* exported fillTable, showFunctions, markSelected, showSlowest */
"use strict";

const PARTS = data.splitsWaits
  ? [["cpu", "CPU"], ["runqueue", "waiting for a core"], ["blocked", "blocked"], ["other", "other"]]
  : [["cpu", "CPU"], ["other", "off the CPU"]];

// A column has a title, a value to sort by (null for unknown), and perhaps a way to show it.
function fillTable(table, columns, items, sortedBy) {
  const rows = new Map(items.map((item) => [item, tableRow(columns, item)]));
  const body = element("tbody");
  const heads = columns.map((column) => {
    const button = element("button", { type: "button" }, column.title);
    const head = element("th", { scope: "col", className: column.isText ? "text" : "" }, button);
    head.onclick = () => {
      const order = head.getAttribute("aria-sort");
      sort(column, order ? order === "descending" : Boolean(column.byName));
    };
    return head;
  });

  function sort(column, ascending) {
    const compare = (left, right) => {
      const [a, b] = [column.value(left), column.value(right)];
      if (a === null || b === null) return (a === null) - (b === null);
      return (ascending ? 1 : -1) * (column.byName ? a.localeCompare(b) : a - b);
    };
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[columns.indexOf(column)].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    body.replaceChildren();
    [...items].sort(compare).forEach((item) => body.append(rows.get(item)));
  }

  sort(columns.find((column) => column.title === sortedBy), false);
  table.replaceChildren(element("thead", {}, element("tr", {}, ...heads)), body);
  return rows;
}

function tableRow(columns, item) {
  const cells = columns.map((column) => {
    const value = column.value(item);
    const content = value === null ? "–" : column.show(value, item);
    const className = [column.isText && "text", column.className].filter(Boolean).join(" ");
    return element("td", { className }, ...[].concat(content));
  });
  return element("tr", {}, ...cells);
}

const timeColumn = (title, value) => ({ title, value, show: duration });
const countColumn = (title, value) => ({ title, value, show: count });

function splitBar(split) {
  const whole = PARTS.reduce((sum, [key]) => sum + split[key], 0);
  const title = PARTS.map(([key, name]) => `${name} ${percent(split[key], whole)}`).join(", ");
  const bar = element("div", { className: "split", title });
  bar.setAttribute("role", "img");
  for (const [key] of PARTS) {
    const part = element("i", { className: key });
    part.style.width = `${whole ? (100 * split[key]) / whole : 0}%`;
    bar.append(part);
  }
  return bar;
}

const splitColumn = {
  title: "where the time went",
  isText: true,
  value: ({ split }) => split && split.cpu / (PARTS.reduce((sum, [key]) => sum + split[key], 0) || 1),
  show: (_, item) => splitBar(item.split),
};

const mark = (sign, title) => element("span", { className: "mark", title }, sign);

const doubtMark = (isInDoubt) => (isInDoubt ? mark("?", "Probe cost could be why this ranks above a later one") : "");

const probesColumn = {
  title: "probes",
  value: ({ probes }) => probes && probes.ns,
  show: (ns, { probes }) =>
    [duration(ns), probes.more ? mark("+", "It may be more: probed calls that have no row may have been inside") : ""],
};

function functionName(name, fn) {
  return [
    element("button", { type: "button", className: "name", title: name, tabIndex: -1 }, name),
    fn.nearCost ? mark("!", "Too near the probe's cost to trust") : "",
    fn.coversAll ? "" : mark("*", "Times cover only the retained rows"),
    doubtMark(fn.inDoubt),
  ];
}

function functionColumns() {
  const ifAny = (key) => (data.functions.some((fn) => fn[key]) ? [key] : []);
  return [
    { title: "function", isText: true, byName: true, value: (fn) => fn.name, show: functionName },
    ...["calls", ...["raised", "filtered", "lost", "open"].flatMap(ifAny)].map((key) =>
      countColumn(key, (fn) => fn[key])),
    timeColumn("total", (fn) => fn.wall.total),
    ...ifAny("probes").map(() => probesColumn),
    ...["mean", "p50", "p90", "p99", "p99.9", "max"].map((key) =>
      timeColumn(key, (fn) => fn.wall[key])),
    splitColumn,
  ];
}

// The list is one stop for Tab, and the arrow keys move within it.
function moveInList(event) {
  const direction = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!direction) return;
  let row = event.currentTarget[direction];
  while (row && row.hidden) row = row[direction];
  event.preventDefault();
  if (!row) return;
  row.click();
  row.querySelector("button").focus();
}

function showFunctions(select) {
  const rows = fillTable(byId("functions"), functionColumns(), data.functions, "total");
  rows.forEach((row, fn) => Object.assign(row, { onclick: () => select(fn), onkeydown: moveInList }));
  byId("filter").oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    rows.forEach((row, fn) => (row.hidden = !fn.name.toLowerCase().includes(wanted)));
    const first = data.functions.find((fn) => !rows.get(fn).hidden);
    byId("no-match").hidden = Boolean(first);
    if (first && byId("functions").querySelector("[aria-current][hidden]")) select(first);
  };
  for (const legend of document.querySelectorAll(".legend")) {
    legend.append(...PARTS.map(([className, name]) => element("span", {}, element("i", { className }), name)));
  }
  return rows;
}

function markSelected(row, isSelected) {
  if (isSelected) row.setAttribute("aria-current", "true");
  else row.removeAttribute("aria-current");
  row.querySelector("button").tabIndex = isSelected ? 0 : -1;
}

function argumentList(_, call) {
  return call.args.map(([name, value]) =>
    element("bdi", {}, element("span", { className: "key" }, `${name}=`), value === null ? "(unread)" : value, " "));
}

function showSlowest(functions) {
  const calls = functions
    .flatMap((fn) => fn.slowest.map((call) => ({ ...call, name: fn.name })))
    .sort((a, b) => b.wallNs - a.wallNs)
    .slice(0, data.slowestShown);
  const textColumn = (title, value, show) => ({ title, value, show, isText: true, byName: true });
  const showName = (name) => element("span", { className: "name", title: name }, name);
  const columns = [
    functions.length > 1 && textColumn("function", (call) => call.name, showName),
    { title: "wall", value: (call) => call.wallNs,
      show: (ns, call) => [
        duration(ns),
        call.raised ? mark("raised", "Left without returning") : "",
        doubtMark(functions.length > 1 ? call.inDoubtOverall : call.inDoubt),
      ] },
    calls.some((call) => call.probes) && probesColumn,
    calls.some((call) => call.args.length) &&
      { ...textColumn("arguments", (call) => call.args.join(), argumentList), className: "arguments" },
    splitColumn,
    ...PARTS.map(([key, name]) => timeColumn(name, ({ split }) => split && split[key])),
    calls.some((call) => call.iteration !== null) && countColumn("iteration", (call) => call.iteration),
    { title: "thread", value: (call) => call.tid, show: String },
    { title: "ended at", value: (call) => call.endNs, show: (ns) => `${(ns / 1e9).toFixed(4)} s` },
  ];
  fillTable(byId("slowest"), columns.filter(Boolean), calls, "wall");

  byId("slowest-of").textContent = functions.length > 1 ? "all functions" : functions[0].name;
  const complete = functions.every((fn) => fn.slowestCoversAll);
  byId("slowest-scope").textContent = calls.length
    ? `The slowest ${calls.length} of ${complete ? "all timed calls" : "the retained rows"}.`
    : "No kept call has a known duration.";
}
