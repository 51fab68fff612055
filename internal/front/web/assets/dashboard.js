// The dashboard's frame: which page shows, the token, the theme and the health badge.

import { access, get, hasToken, Problem, repeat, setToken } from "./api.js";
import { theme } from "./chart.js";
import { card, el, successive } from "./dom.js";
import { duration } from "./format.js";
import { holds } from "./holds.js";
import { key } from "./key.js";
import { keys } from "./keys.js";
import { overview } from "./overview.js";
import { healthOf, pipelineOf, tiersOf } from "./pipeline.js";
import { Monitor } from "./status.js";

/**
 * A page builds its element, and keeps it up to date until the signal.
 * @typedef {(context: {query: URLSearchParams, signal: AbortSignal, monitor: Monitor, hasToken: boolean}) => HTMLElement} Page
 */

/** Each page, and the link that it belongs under. @type {Map<string, [Page, string]>} */
const pages = new Map([
  ["#/keys", [keys, "#/keys"]],
  ["#/key", [key, "#/keys"]],
  ["#/holds", [holds, "#/holds"]],
]);

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const forever = new AbortController().signal;
const [newPage, newSession] = [successive(forever), successive(forever)];
let monitor = new Monitor();
let locked = false;

function showPage() {
  if (locked) return;
  const [path, ...query] = location.hash.split("?");
  const [page, link] = pages.get(path) ?? [overview, "#/"];
  for (const a of document.querySelectorAll("nav a")) a.ariaCurrent = a.getAttribute("href") === link ? "page" : null;
  const main = find("main");
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(page({ query: new URLSearchParams(query.join("?")), signal: newPage(), monitor, hasToken: hasToken() }));
  if (hadFocus) main.focus();
}

/** @type {(health: string, words: string, about?: string) => void} */
function showHealth(health, words, about = "") {
  const badge = find("#health");
  badge.className = `badge ${health}`;
  if (badge.textContent !== words) badge.textContent = words;
  find("#about").textContent = about;
}

function showStatus() {
  const { status, error } = monitor;
  if (error instanceof Problem && error.status === 403) return showHealth("", "Limited view");
  if (error || !status) return showHealth("bad", "Unreachable");
  const health = healthOf(tiersOf(pipelineOf(status)));
  const mode = status.cluster ? "cluster" : status.relay ? "edge" : "single node";
  const words = { good: "Healthy", warn: "Needs a look", bad: status.problem ? "Refusing writes" : "Degraded" }[health];
  showHealth(health, words, `${mode} · up ${duration(Date.now() - Date.parse(status.started))}`);
  find("#about").title = `reckon ${status.version}`;
}

function start() {
  const signal = newSession();
  [locked, monitor] = [false, new Monitor()];
  find("#forget").hidden = !hasToken();
  monitor.addEventListener("change", showStatus);
  repeat(1000, signal, (error) => monitor.report(error), async () => monitor.record(await get("status", {}, signal)));
  showPage();
}

function askForToken() {
  if (locked) return;
  locked = true;
  newSession();
  newPage();
  const refused = hasToken();
  setToken(null);
  find("#forget").hidden = true;
  showHealth("", "Locked");

  // A header carries only printable ASCII.
  const token = el("input", { type: "password", id: "token", required: "", pattern: "[ -~]+", autocomplete: "current-password" });
  const form = el(
    "form",
    {},
    refused && el("p", { class: "remark bad", role: "alert" }, "The server refused that token."),
    el("label", { for: "token", class: "quiet" }, "Enter a token that may read. It is kept only in this tab."),
    token,
    el("button", { class: "primary" }, "Open the dashboard"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    setToken(token.value.trim());
    start();
  };
  find("main").replaceChildren(el("div", { class: "gate" }, card("This server needs a token", undefined, form)));
  token.focus();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("reckon-theme") ?? (prefersDark.matches ? "dark" : "light");
  theme.dispatchEvent(new Event("change"));
}

// Choosing the system's own theme goes back to following it.
find("#theme").onclick = () => {
  const dark = document.documentElement.dataset.theme !== "dark";
  if (dark === prefersDark.matches) localStorage.removeItem("reckon-theme");
  else localStorage.setItem("reckon-theme", dark ? "dark" : "light");
  applyTheme();
};
find("#forget").onclick = () => {
  setToken(null);
  start();
};
prefersDark.addEventListener("change", applyTheme);
access.addEventListener("unauthorized", askForToken);
addEventListener("hashchange", showPage);
applyTheme();
start();
