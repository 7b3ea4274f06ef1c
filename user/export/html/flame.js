// SPDX-License-Identifier: MIT
/* global data, byId, element, duration, percent, plural */
/* exported showFlame, showFlameGraph */
"use strict";

const FRAME_HEIGHT = 24;
const MIN_FRAME_SHARE = 0.001;

// Each frame comes after its parent, which it names by index; -1 is the root.
function flameTree(paths) {
  const root = { name: "all", parent: null, depth: 0, totalNs: 0, children: [] };
  const frames = [];
  for (const [parentIndex, name, totalNs, selfNs, count] of paths.frames) {
    const parent = frames[parentIndex] || root;
    const frame = { name: paths.names[name], parent, depth: parent.depth + 1, totalNs, selfNs, count, children: [] };
    parent.children.push(frame);
    frames.push(frame);
  }
  root.totalNs = paths.totalNs;
  [root, ...frames].forEach((frame) => frame.children.sort((a, b) => b.totalNs - a.totalNs));
  return root;
}

function describeFrame(frame, root) {
  if (frame === root) return `${duration(root.totalNs)} in probed calls`;
  return `${frame.name}: ${duration(frame.totalNs)} (${percent(frame.totalNs, root.totalNs)}) in ` +
    `${plural(frame.count, "call")}, self ${duration(frame.selfNs)} without the probes' cost`;
}

const hueOf = (name) => 8 + [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 43, 0);

// The zoomed frame and its callers span the whole width.
function layOut(zoomed) {
  const placed = [];
  for (let frame = zoomed.parent; frame; frame = frame.parent) placed.unshift({ frame, left: 0, width: 1 });
  const pending = [{ frame: zoomed, left: 0, width: 1 }];
  while (pending.length) {
    const place = pending.pop();
    const { children, totalNs } = place.frame;
    const whole = Math.max(totalNs, children.reduce((sum, child) => sum + child.totalNs, 0));
    let left = place.left;
    placed.push(place);
    for (const frame of children) {
      const width = (place.width * frame.totalNs) / whole;
      if (width >= MIN_FRAME_SHARE) pending.push({ frame, left, width });
      left += width;
    }
  }
  return placed;
}

function neighbour(frame, key) {
  const siblings = frame.parent ? frame.parent.children : [frame];
  const index = siblings.indexOf(frame);
  return {
    ArrowUp: frame.parent,
    ArrowDown: frame.children[0],
    ArrowLeft: siblings[index - 1],
    ArrowRight: siblings[index + 1],
  }[key];
}

function drawFlame(graph, zoomed) {
  const { id, root, describe } = graph;
  const buttons = new Map();
  const placed = layOut(zoomed);
  const zoomTo = (frame) => drawFlame(graph, frame).focus({ preventScroll: true });
  for (const { frame, left, width } of placed) {
    const title = describe(frame, root);
    const className = frame === root || frame.depth < zoomed.depth ? "frame outer" : "frame";
    const button = element("button", { type: "button", className, title, tabIndex: frame === zoomed ? 0 : -1 }, frame.name);
    Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * FRAME_HEIGHT}px` });
    button.style.setProperty("--hue", hueOf(frame.name));
    button.onclick = () => zoomTo(frame);
    button.onfocus = button.onmouseenter = () => (byId(`${id}-status`).textContent = title);
    button.onkeydown = (event) => {
      const next = buttons.get(neighbour(frame, event.key));
      if (event.key.startsWith("Arrow")) event.preventDefault();
      if (event.key === "Escape") zoomTo(root);
      else if (next) next.focus();
    };
    buttons.set(frame, button);
  }
  byId(id).replaceChildren(...buttons.values());
  byId(id).style.height = `${FRAME_HEIGHT * (1 + Math.max(...placed.map(({ frame }) => frame.depth)))}px`;
  Object.assign(byId(`${id}-reset`), { disabled: zoomed === root, onclick: () => zoomTo(root) });
  return buttons.get(zoomed);
}

function showFlameGraph(id, paths, describe) {
  const root = flameTree(paths);
  byId(`${id}-status`).textContent = "Click a frame to zoom. Arrow keys move, Enter zooms and Escape resets.";
  drawFlame({ id, root, describe }, root);
}

function showFlame() {
  const hasFrames = data.flame.frames.length > 0;
  byId("flame-scope").textContent = hasFrames ? data.flame.scope.join(" ") : "No retained row has a known duration.";
  if (hasFrames) showFlameGraph("flame", data.flame, describeFrame);
}
