// SPDX-License-Identifier: MIT
// node devtools_trace.mjs ENGINE TRACE prints, as JSON, the threads that Chrome DevTools finds.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [engine, trace] = process.argv.slice(2);

// The engine is written for a browser, and needs this class just to load.
globalThis.DOMRect = class {};
const { TraceModel } = await import(pathToFileURL(`${engine}/models/trace/trace.js`));
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(trace, "utf8")).traceEvents);
const { Meta, Renderer } = model.parsedTrace().data;

function callsBelow(nodes, above) {
  return [...nodes]
    .filter(({ entry }) => entry.ph === "X")
    .flatMap(({ entry, children }) => {
      const path = [...above, entry.name];
      return [{ path, ns: Math.round(entry.dur * 1000), args: entry.args }, ...callsBelow(children, path)];
    });
}

const threads = [...Renderer.processes].flatMap(([pid, { threads }]) =>
  [...threads].map(([tid, { name, tree }]) => ({
    pid,
    tid,
    name,
    process: Meta.processNames.get(pid)?.args.name,
    calls: callsBelow(tree?.roots ?? [], []),
  })),
);
console.log(JSON.stringify(threads));
