// reckon's widget: shows a live count in each element that has data-reckon="KEY",
// and perhaps data-field="FIELD". It only reads.
(() => {
  "use strict";

  /**
   * A count that the page shows, in any number of elements.
   * @typedef {object} Count
   * @property {HTMLElement[]} elements
   * @property {"live" | "stale"} [state]
   * @property {bigint} [shown]
   * @property {{from: bigint, to: bigint, start: number}} [glide]
   */

  const GLIDE_MS = 400;
  const GATHER_MS = 50; // for a page that adds elements one by one
  const SILENCE_MS = 40_000; // the server pings every 15 s
  const FIRST_RETRY_MS = 1000;
  const LAST_RETRY_MS = 30_000;
  const MAX_COUNTS = 500; // the server's limit

  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const endpoint = new URL("v1/watch?numbers=string", script.src).href;
  const loaded = Symbol.for(endpoint);
  if (loaded in window) return;
  Object.assign(window, { [loaded]: true });

  const numbers = new Intl.NumberFormat(navigator.languages);
  const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

  /** @type {Map<string, Count>} by its part of the watch's URL */
  let counts = new Map();
  /** @type {EventSource | undefined} */
  let source;
  let watched = "";
  let retryMs = FIRST_RETRY_MS;
  let connectTimer = 0;
  let scanTimer = 0;
  let frame = 0;

  /** @type {(key: string, field?: string) => string} */
  const queryOf = (key, field) => `&${new URLSearchParams(field === undefined ? { key } : { key, field })}`;

  /** @param {Count} count */
  function paint({ elements, shown, state }) {
    const text = shown === undefined ? "" : numbers.format(shown);
    for (const element of elements) {
      if (state) element.dataset.reckonState = state;
      if (text && element.textContent !== text) element.textContent = text;
    }
  }

  // Each step lies between the number that was shown and one that the server has sent.
  function animate() {
    frame = 0;
    for (const count of counts.values()) {
      if (!count.glide) continue;
      const { from, to, start } = count.glide;
      const elapsed = Math.min(Math.round(performance.now() - start), GLIDE_MS);
      count.shown = from + ((to - from) * BigInt(elapsed)) / BigInt(GLIDE_MS);
      paint(count);
      if (count.shown === to) count.glide = undefined;
      else frame ||= requestAnimationFrame(animate);
    }
  }

  /** @param {MessageEvent<string>} event */
  function receive(event) {
    /** @type {{key: string, field?: string, value?: string, stale?: boolean}} */
    const { key, field, value, stale } = JSON.parse(event.data);
    const count = counts.get(queryOf(key, field));
    if (!count) return;
    count.state = stale || value === undefined ? "stale" : "live";
    if (value !== undefined) {
      const to = BigInt(value);
      if (count.shown === undefined || reducedMotion.matches) {
        count.shown = to;
        count.glide = undefined;
      } else {
        count.glide = { from: count.shown, to, start: performance.now() };
        frame ||= requestAnimationFrame(animate);
      }
    }
    paint(count);
  }

  /** @type {(ms: number, step: () => void) => void} */
  function after(ms, step) {
    clearTimeout(connectTimer);
    connectTimer = setTimeout(step, ms);
  }

  // EventSource would retry by itself, but never after a 503 or a proxy's 502.
  function retry() {
    source?.close();
    for (const count of counts.values()) {
      count.state = "stale";
      paint(count);
    }
    after(retryMs * (0.5 + Math.random() / 2), connect);
    retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
  }

  function heard() {
    retryMs = FIRST_RETRY_MS;
    after(SILENCE_MS, retry);
  }

  function connect() {
    source?.close();
    clearTimeout(connectTimer);
    // A browser has few connections to a host, so a hidden tab gives its own back.
    if (!watched || document.hidden) return;
    after(SILENCE_MS, retry);
    source = new EventSource(endpoint + watched);
    source.onerror = retry;
    for (const type of ["count", "problem"]) source.addEventListener(type, receive);
    for (const type of ["count", "problem", "ping"]) source.addEventListener(type, heard);
  }

  function scan() {
    scanTimer = 0;
    const before = counts;
    counts = new Map();
    for (const element of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-reckon]"))) {
      const { reckon: key, field } = element.dataset;
      if (!key) continue;
      const query = queryOf(key, field);
      if (!counts.has(query) && counts.size < MAX_COUNTS) counts.set(query, { ...before.get(query), elements: [] });
      counts.get(query)?.elements.push(element);
    }
    counts.forEach(paint);
    const wanted = [...counts.keys()].sort().join("");
    if (wanted !== watched) {
      watched = wanted;
      connect();
    }
  }

  // The widget's own changes are to text alone.
  /** @param {MutationRecord} change */
  const matters = (change) =>
    change.attributeName || [...change.addedNodes, ...change.removedNodes].some((node) => node instanceof Element);

  new MutationObserver((changes) => {
    if (changes.some(matters)) scanTimer ||= setTimeout(scan, GATHER_MS);
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-reckon", "data-field"] });
  document.addEventListener("visibilitychange", connect);
  addEventListener("online", connect);
  scan();
})();
