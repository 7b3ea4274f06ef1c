// SPDX-License-Identifier: MIT
// The scripts are joined in the order of html.c. Text from a capture enters only as text nodes.
/* exported data, byId, element, duration, count, percent, plural */
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COUNT_FORMAT = new Intl.NumberFormat("en-US");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function duration(ns) {
  if (ns === null) return "–";
  const units = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]];
  const [unit, size] = units.find((entry) => Math.abs(ns) >= entry[1] * 0.9995) || ["ns", 1];
  const value = ns / size;
  const decimals = size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${unit}`;
}

const count = (number) => COUNT_FORMAT.format(number);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.5 ? "<1%" : `${share.toFixed(0)}%`;
}
