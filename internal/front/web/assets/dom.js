// Builds elements. A string only ever becomes a text node or an attribute's value.

import { encode, Problem } from "./api.js";
import { exact } from "./format.js";

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/** Replaces an element's children, and keeps the keyboard on the link that it was on. @type {(parent: Element, children: Node[]) => void} */
export function refill(parent, children) {
  const focused = document.activeElement;
  const alike = () => [...parent.querySelectorAll("a")].filter((a) => a.getAttribute("href") === focused?.getAttribute("href"));
  const place = alike().findIndex((a) => a === focused);
  parent.replaceChildren(...children);
  if (place >= 0) (alike()[place] ?? alike().at(-1))?.focus({ preventScroll: true });
}

/** The same for what is redrawn on a timer, which must not swallow a click under way. @type {typeof refill} */
export function redraw(parent, children) {
  if (!parent.matches(":active")) refill(parent, children);
}

/** @type {(title: string, controls: Child, ...content: Child[]) => HTMLElement} */
export const card = (title, controls, ...content) =>
  el("section", { class: "card" }, el("div", { class: "head" }, el("h2", {}, title), controls), ...content);

/** @type {(key: string, field?: string) => HTMLElement} */
export const keyLink = (key, field) =>
  el("a", { class: "key", href: `#/key?${encode({ key, field })}` }, field === undefined ? key : `${key} › ${field}`);

/** @param {string} text */
export const empty = (text) => el("p", { class: "empty" }, text);

/** @type {(headings: string[], body: HTMLElement) => HTMLElement} */
export const table = (headings, body) =>
  el("table", {}, el("thead", {}, el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)))), body);

/** @type {(...cells: Child[]) => HTMLElement} */
export const row = (...cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));

/** A bar, of which a share from 0 to 1 is filled. @param {number} share */
export function meter(share) {
  const bar = el("div", { class: "meter" });
  bar.style.setProperty("--share", String(Math.max(0, Math.min(share || 0, 1))));
  return bar;
}

/** A place for an error. While it shows one, its siblings are dimmed as out of date. */
export function notice() {
  const element = el("p", { class: "notice", role: "alert", hidden: "" });
  /** @param {Error} [error] */
  const report = (error) => {
    const text = !error ? "" : error instanceof Problem ? error.message : "The server cannot be reached. Trying again…";
    element.hidden = !error;
    if (element.textContent !== text) element.textContent = text;
  };
  return { element, report };
}

/** A row of buttons, of which one is pressed. @type {(label: string, names: string[], chosen: string, choose: (name: string) => void) => HTMLElement} */
export function choice(label, names, chosen, choose) {
  const buttons = names.map((name) => el("button", { type: "button", "aria-pressed": String(name === chosen) }, name));
  buttons.forEach((button, i) => {
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", String(other === button));
      choose(names[i]);
    };
  });
  return el("div", { class: "choice", role: "group", "aria-label": label }, ...buttons);
}

/** Shows a watched count. An outage leaves the last value, marked. @type {(element: HTMLElement, reading: import("./api.js").Reading) => void} */
export function showReading(element, { value, stale, code }) {
  if (value !== undefined) element.textContent = exact(value);
  const doubt = stale ? "stale" : code?.replaceAll("_", " ");
  if (doubt) element.dataset.doubt = doubt;
  else delete element.dataset.doubt;
}

/** Returns a function that gives a new signal each time, and aborts the one before. @param {AbortSignal} parent */
export function successive(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}
