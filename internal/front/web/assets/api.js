// The server's HTTP API, as far as the dashboard uses it. It only reads.

/**
 * @typedef {{key: string, field?: string, value?: string, stale?: boolean, code?: string}} Reading
 * @typedef {{prefix: string, class: string, top: boolean, history_days?: number, visitor_days: number}} Rule
 * @typedef {{timezone: string, today: string, rules: Rule[]}} Rules
 * @typedef {{keys: {key: string, kind: string, not_text?: boolean}[], cursor?: string}} KeyPage
 * @typedef {Record<string, string | number | undefined>} Query
 */

const TOKEN_ITEM = "reckon-token";
const RETRY_MS = 2000;
const SILENCE_MS = 40_000; // the server pings a watcher every 15 s
const PATIENCE_MS = 10_000;

/** A refusal by the server. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Gets an "unauthorized" event whenever the server wants a token, or another one. */
export const access = new EventTarget();

export const hasToken = () => sessionStorage.getItem(TOKEN_ITEM) !== null;

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN_ITEM);
  else sessionStorage.setItem(TOKEN_ITEM, token);
}

/** @param {Query} query */
export function encode(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/** @param {string} url @param {AbortSignal} signal */
async function request(url, signal) {
  const token = sessionStorage.getItem(TOKEN_ITEM);
  const response = await fetch(url, { signal, cache: "no-store", headers: token === null ? {} : { Authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  if (response.status === 401) access.dispatchEvent(new Event("unauthorized"));
  // A proxy's error is not JSON.
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `the server answered ${response.status}`);
}

/**
 * @template T
 * @param {string} call @param {Query} query @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(call, query, signal) {
  const response = await request(`v1/${call}?${encode(query)}`, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
  return response.json();
}

/** @type {(ms: number) => Promise<void>} */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs a step again and again until the signal, though not while the page is hidden.
 * @param {number} pauseMs @param {AbortSignal} signal
 * @param {(error?: Error) => void} report is told how each step ended
 * @param {() => Promise<void>} step
 */
export async function repeat(pauseMs, signal, report, step) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      continue;
    }
    const error = await step().catch((error) => error);
    if (!signal.aborted) report(error);
    await sleep(pauseMs);
  }
}

/**
 * Follows some counts until the signal. EventSource cannot send a token, so this reads the stream itself.
 * @param {{key: string, field?: string}[]} targets @param {AbortSignal} signal
 * @param {(error?: Error) => void} report
 * @param {(reading: Reading) => void} show
 */
export function watch(targets, signal, report, show) {
  const url = `v1/watch?numbers=string&${targets.map(({ key, field }) => encode({ key, field })).join("&")}`;
  return repeat(RETRY_MS, signal, report, async () => {
    const stream = new AbortController();
    const end = () => stream.abort(new Error("the live values have stopped"));
    // A browser has few connections to a host, so a hidden tab gives its own back.
    document.addEventListener("visibilitychange", end, { signal: stream.signal });
    let silence = setTimeout(end, SILENCE_MS);
    try {
      const { body } = await request(url, AbortSignal.any([signal, stream.signal]));
      const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
      report();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
        clearTimeout(silence);
        silence = setTimeout(end, SILENCE_MS);
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith('data: {"key"')) show(JSON.parse(line.slice("data: ".length)));
      }
      throw new Error("the live values have stopped");
    } finally {
      clearTimeout(silence);
      end();
    }
  });
}
