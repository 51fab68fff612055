// The node's status, and the rates that follow from one reading to the next.

/**
 * @typedef {{problem?: string, risks?: string[]}} Server
 * @typedef {{owner?: string, lag: number, unstored: number, set_aside: number, problem?: string}} Partition
 * @typedef {{processes: string[], kafka: Server, redis: Server, sql: Server, partitions: Partition[]}} Cluster
 * @typedef {{unsent: number, oldest_unsent_ms: number, unapplied: number, hits: number, misses: number, outage?: string}} Relay
 * @typedef {{name: string, problem?: string, last_sync?: string, queued: number, unwritten?: {rows: number, detail: string}[]}} Mirror
 * @typedef {{name: string, token: string, silent_ms: number, unsent: number, oldest_unsent_ms: number, problem?: string}} Edge
 *
 * @typedef {object} Status
 * @property {string} version
 * @property {string} started
 * @property {string} [problem]
 * @property {string} [last_checkpoint]
 * @property {number} keys
 * @property {number} writes
 * @property {number} reads
 * @property {number} refused
 * @property {number} memory_bytes
 * @property {number} memory_limit_bytes
 * @property {number} cells_in_memory
 * @property {number} http_connections
 * @property {number} resp_connections
 * @property {number} watchers
 * @property {number} journal_bytes
 * @property {number} journal_syncs
 * @property {number} disk_free_bytes
 * @property {number[]} write_latency how many calls took under 1 µs, under 2, under 4 and so on
 * @property {Relay} [relay]
 * @property {Cluster} [cluster]
 * @property {Mirror[]} [mirrors]
 * @property {Edge[]} [edges]
 *
 * @typedef {object} Sample what happened each second, and how many µs the writes took
 * @property {number} time in seconds
 * @property {number} [writes]
 * @property {number} [reads]
 * @property {number} [refused]
 * @property {number} [syncs]
 * @property {number} [p50]
 * @property {number} [p99]
 */

const KEPT_SECONDS = 300;
const GAP_SECONDS = 15;

/** @type {(counts: number[], share: number) => number | undefined} */
function quantile(counts, share) {
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  for (const [i, count] of counts.entries()) {
    if (count > 0 && rank <= count) return 2 ** (i - 1) * (1 + rank / count);
    rank -= count;
  }
  return undefined;
}

/** Gets a "change" event with each reading, and with each failure to get one. */
export class Monitor extends EventTarget {
  /** @type {Status | undefined} */
  status;
  /** @type {Error | undefined} */
  error;
  /** @type {Sample[]} */
  samples = [];
  #readAt = 0;

  /** @param {Status} now */
  record(now) {
    const [before, time] = [this.status, Date.now() / 1000];
    const seconds = time - this.#readAt;
    [this.status, this.#readAt] = [now, time];
    this.samples = this.samples.filter((sample) => sample.time > time - KEPT_SECONDS && sample.time < time);
    // Totals start again with the server. That, and a long silence, are gaps in the charts.
    if (before?.started !== now.started || now.writes < before.writes || seconds <= 0 || seconds > GAP_SECONDS) {
      if (this.samples.length) this.samples.push({ time });
      return;
    }
    /** @param {"writes" | "reads" | "refused" | "journal_syncs"} total */
    const rate = (total) => (now[total] - before[total]) / seconds;
    const calls = now.write_latency.map((count, i) => count - before.write_latency[i]);
    this.samples.push({
      time,
      writes: rate("writes"),
      reads: rate("reads"),
      refused: rate("refused"),
      syncs: rate("journal_syncs"),
      p50: quantile(calls, 0.5),
      p99: quantile(calls, 0.99),
    });
  }

  /** @param {Error} [error] */
  report(error) {
    this.error = error;
    this.dispatchEvent(new Event("change"));
  }
}
