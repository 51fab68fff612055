// The way that a write takes through this deployment, tier by tier.

import { el } from "./dom.js";
import { ago, bytes, compact, counted, duration, exact, known } from "./format.js";

/**
 * @import {Cluster, Edge, Mirror, Relay, Sample, Server, Status} from "./status.js"
 *
 * @typedef {object} Tier
 * @property {string} name
 * @property {string} figure
 * @property {string} caption says what the figure is
 * @property {string} detail
 * @property {string | false} [fault] why the tier does not work
 * @property {string | false} [warning]
 *
 * @typedef {{edges: Tier[], stages: Tier[][]}} Pipeline
 */

const LATE_MS = 5000;
const SILENT_MS = 10_000; // an edge reports every 2 s

/** @type {(status: Status) => Tier} */
const clients = (status) => ({
  name: "Clients",
  figure: exact(status.resp_connections + status.http_connections),
  caption: "connections",
  detail: `${compact(status.resp_connections)} RESP · ${compact(status.watchers)} watching`,
});

/** @type {(oldest: number) => string | false} */
const lateness = (oldest) => oldest > LATE_MS && `The oldest has waited ${duration(oldest)}.`;

/** An edge as its centre knows it. Silence alone does not say that it is down. @type {(edge: Edge) => Tier} */
function edgeTier({ name, silent_ms: silence, unsent, oldest_unsent_ms: oldest, problem }) {
  const silent = silence > SILENT_MS;
  return {
    name: `Edge ${name}`,
    figure: silent ? "–" : compact(unsent),
    caption: "writes unsent",
    detail: `heard ${duration(silence)} ago`,
    fault: !silent && problem,
    warning: silent ? "This edge has stopped, has lost its link, or now calls another node." : lateness(oldest),
  };
}

/** @type {(status: Status, sample?: Sample) => Tier[]} */
const singleNode = (status, sample) => [
  {
    name: "Ledger",
    figure: compact(status.cells_in_memory),
    caption: "cells in memory",
    detail: `${bytes(status.memory_bytes)} of ${bytes(status.memory_limit_bytes)}`,
    fault: status.problem,
  },
  {
    name: "Journal",
    figure: bytes(status.journal_bytes),
    caption: "ahead of the store",
    detail: `${known(sample?.syncs, exact)} syncs a second`,
  },
  {
    name: "Store",
    figure: bytes(status.disk_free_bytes),
    caption: "free on disk",
    detail: `checkpoint ${ago(status.last_checkpoint)}`,
  },
];

/** @type {(name: string, status: Status, relay: Relay) => Tier} */
const relayTier = (name, status, { unsent, oldest_unsent_ms: oldest, hits, misses }) => ({
  name,
  figure: compact(unsent),
  caption: "writes unsent",
  detail: hits + misses ? `${Math.round((100 * hits) / (hits + misses))}% cache hits` : "no cache hits yet",
  fault: status.problem,
  warning: lateness(oldest),
});

/** @type {(status: Status, relay: Relay) => Tier[]} */
const edge = (status, relay) => [
  relayTier("This edge", status, relay),
  { name: "Journal", figure: bytes(status.journal_bytes), caption: "on disk", detail: `${bytes(status.disk_free_bytes)} free` },
  {
    name: "Centre",
    figure: compact(relay.unapplied),
    caption: "writes behind",
    detail: relay.outage ? "the link is down" : "the link is up",
    fault: relay.outage,
  },
];

/** @type {(status: Status, relay: Relay, cluster: Cluster) => Tier[]} */
function clustered(status, relay, { kafka, redis, sql, processes, partitions }) {
  /** @param {"lag" | "unstored" | "set_aside"} figure */
  const sum = (figure) => partitions.reduce((total, partition) => total + partition[figure], 0);
  /** @param {Server} server */
  const health = ({ problem, risks }) => ({ fault: problem, warning: risks?.join("\n") });
  const stuck = partitions.findIndex((partition) => partition.problem || !partition.owner);
  const workers = new Set(partitions.map((partition) => partition.owner).filter(Boolean)).size;
  const node = relayTier("This node", status, relay);
  // With only strong keys there is no log, and neither Kafka nor Redis has been asked how it is.
  if (!partitions.length) return [node, { name: "SQL", figure: compact(status.keys), caption: "keys", detail: "every key is strong", ...health(sql) }];
  return [
    node,
    { name: "Kafka", figure: compact(sum("lag")), caption: "records waiting", detail: counted(partitions.length, "partition"), ...health(kafka) },
    {
      name: "Workers",
      figure: `${workers} of ${processes.length}`,
      caption: "processes",
      detail: `longest lag ${compact(Math.max(0, ...partitions.map((partition) => partition.lag)))}`,
      fault: stuck >= 0 && `Partition ${stuck}: ${partitions[stuck].problem ?? "no worker has it"}`,
      warning: sum("set_aside") > 0 && `${counted(sum("set_aside"), "write")} set aside; reckon status lists them.`,
    },
    { name: "Redis", figure: compact(relay.unapplied), caption: "writes not yet seen", detail: "of this node's own", ...health(redis) },
    { name: "SQL", figure: compact(sum("unstored")), caption: "records behind", detail: counted(status.keys, "key"), ...health(sql) },
  ];
}

/** @type {(mirror: Mirror) => Tier} */
const mirrorTier = ({ name, problem, last_sync: synced, queued, unwritten = [] }) => ({
  name: `Mirror ${name}`,
  figure: synced ? duration(Date.now() - Date.parse(synced)) : "–",
  caption: synced ? "since a sync" : "not synced yet",
  detail: queued ? `${counted(queued, "message")} queued` : "",
  fault: problem,
  warning: unwritten.map(({ rows, detail }) => `${counted(rows, "row")} unwritten: ${detail}`).join("\n"),
});

/**
 * Returns the edges, and the stages in order. The tiers of one stage stand side by side.
 * @type {(status: Status, sample?: Sample) => Pipeline}
 */
export function pipelineOf(status, sample) {
  const { relay, cluster, mirrors = [], edges = [] } = status;
  const own = relay && cluster ? clustered(status, relay, cluster) : relay ? edge(status, relay) : singleNode(status, sample);
  const stages = [[clients(status)], ...own.map((tier) => [tier]), mirrors.map(mirrorTier)];
  return { edges: edges.map(edgeTier), stages: stages.filter((stage) => stage.length) };
}

/** @type {(pipeline: Pipeline) => Tier[]} */
export const tiersOf = ({ edges, stages }) => [...edges, ...stages.flat()];

/** @type {(tiers: Tier[]) => "bad" | "warn" | "good"} */
export const healthOf = (tiers) => (tiers.some((tier) => tier.fault) ? "bad" : tiers.some((tier) => tier.warning) ? "warn" : "good");

/** @param {Tier} tier */
function drawTier(tier) {
  const health = healthOf([tier]);
  return el(
    "div",
    { class: `tier ${health}` },
    el("div", { class: "head" }, el("h3", {}, tier.name), el("span", { class: `badge ${health}` }, { good: "OK", warn: "Check", bad: "Down" }[health])),
    el("p", {}, el("b", {}, tier.figure), " ", tier.caption),
    el("p", { class: "quiet" }, tier.detail),
  );
}

/** @param {Pipeline} pipeline */
export function drawPipeline(pipeline) {
  const { edges, stages } = pipeline;
  const remarks = tiersOf(pipeline).filter((tier) => tier.fault || tier.warning);
  return [
    ...(edges.length ? [el("section", { class: "edges", "aria-label": "Edges" }, ...edges.map(drawTier))] : []),
    el("ol", { class: "pipeline" }, ...stages.map((stage) => el("li", {}, ...stage.map(drawTier)))),
    ...remarks.map((tier) => el("p", { class: `remark ${healthOf([tier])}` }, el("b", {}, `${tier.name}:`), " ", tier.fault || tier.warning)),
  ];
}
