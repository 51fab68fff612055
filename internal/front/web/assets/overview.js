// The overview: rates, latency, memory and the pipeline.

import { Problem } from "./api.js";
import { lines } from "./chart.js";
import { card, el, empty, meter, notice } from "./dom.js";
import { bytes, compact, exact, known, latency } from "./format.js";
import { drawPipeline, pipelineOf } from "./pipeline.js";
import { topList } from "./top.js";

/** @import {Sample, Status} from "./status.js" */

/** @type {(name: string, figure: string, detail: string, extra?: Node) => HTMLElement} */
const tile = (name, figure, detail, extra) =>
  el("section", { class: "card tile" }, el("h2", {}, name), el("b", {}, figure), el("p", { class: "quiet" }, detail), extra);

/** @param {Status} status */
const isEdge = ({ relay, cluster }) => Boolean(relay && !cluster);

/** @type {(status: Status, sample?: Sample) => HTMLElement[]} */
const tiles = (status, sample) => [
  tile("Writes a second", known(sample?.writes, exact), `${compact(status.writes)} since the start`),
  tile("Reads a second", known(sample?.reads, exact), `${compact(status.reads)} since the start`),
  tile("Write latency, p99", known(sample?.p99, latency), `median ${known(sample?.p50, latency)}`),
  tile("Refused a second", known(sample?.refused, exact), `${compact(status.refused)} since the start`),
  isEdge(status) ? tile("Keys", "–", "stored at the centre") : tile("Keys", exact(status.keys), "stored"),
  tile("Memory", bytes(status.memory_bytes), `of ${bytes(status.memory_limit_bytes)}`, meter(status.memory_bytes / status.memory_limit_bytes)),
];

/** @param {boolean} hasToken */
function firstCount(hasToken) {
  const server = new URL(".", location.href).href.slice(0, -1);
  const commands = [
    `curl ${server}/v1/add${hasToken ? ' -H "Authorization: Bearer $RECKON_TOKEN"' : ""} -d '{"key":"video:42"}'`,
    `reckon add video:42 --server ${server}`,
    `redis-cli -p 7379${hasToken ? ' -a "$RECKON_TOKEN"' : ""} INCR video:42   # or the port of --resp`,
  ];
  return card(
    "Nothing is counted yet",
    undefined,
    el("p", { class: "quiet" }, "Any one of these makes a first count. For a look with simulated traffic, run reckon demo."),
    ...commands.map((command) => el("pre", { tabindex: "0" }, command)),
  );
}

/** @type {import("./dashboard.js").Page} */
export function overview({ monitor, signal, hasToken }) {
  const [figures, pipeline, welcome, trouble] = [el("div", { class: "tiles" }), el("div"), firstCount(hasToken), notice()];
  const rates = lines("Writes and reads a second", ["writes", "reads"], compact, signal);
  const waits = lines("Write latency", ["median", "p99"], latency, signal);
  const charts = el("div", { class: "columns fill" }, card("Ops a second", undefined, rates.element), card("Write latency", undefined, waits.element));
  const page = el("div", { class: "stack" }, trouble.element, welcome, figures, card("Pipeline", undefined, pipeline), charts);
  charts.append(topList(signal, { limit: 9, optional: true }));

  function draw() {
    const { status, samples, error } = monitor;
    if (error instanceof Problem && error.status === 403) {
      page.replaceChildren(card("Overview", undefined, empty(`The server refuses the overview: ${error.message}. Try Keys and Holds.`)));
      return;
    }
    trouble.report(error);
    welcome.hidden = !status || status.keys > 0 || status.writes > status.refused || isEdge(status);
    if (!status) return;
    figures.replaceChildren(...tiles(status, samples.at(-1)));
    pipeline.replaceChildren(...drawPipeline(pipelineOf(status, samples.at(-1))));
    /** @param {keyof Sample} name */
    const column = (name) => samples.map((sample) => sample[name] ?? null);
    const times = samples.map((sample) => sample.time);
    rates.show([times, column("writes"), column("reads")]);
    waits.show([times, column("p50"), column("p99")]);
  }
  monitor.addEventListener("change", draw, { signal });
  draw();
  return page;
}
