// One key or field: its live value, its history and its daily visitors.

import { get, repeat, watch } from "./api.js";
import { bars } from "./chart.js";
import { card, choice, el, empty, keyLink, notice, redraw, row, showReading, successive, table } from "./dom.js";
import { day, daysBefore, exact, hour } from "./format.js";

/**
 * @import {KeyPage, Rule, Rules} from "./api.js"
 * @typedef {{key: string, field?: string}} Target
 * @typedef {{today: string, rule?: Rule}} Setting
 */

/** How many days before today each period starts. @type {Record<string, number>} */
const periods = { "2 days": 1, "7 days": 6, "30 days": 29 };
const VISITOR_DAYS = 14;
const MAX_FIELDS = 1000;

/** @type {(key: string, signal: AbortSignal) => Promise<Setting>} */
async function settingOf(key, signal) {
  /** @type {Rules} */
  const { today, rules } = await get("rules", {}, signal);
  return { today, rule: rules.filter(({ prefix }) => key.startsWith(prefix)).at(-1) };
}

/** @type {(target: Target, signal: AbortSignal) => HTMLElement} */
function historyCard(target, signal) {
  const [chart, trouble, restart] = [bars("added", "accent", signal), notice(), successive(signal)];
  const off = empty("Set history = true in this key's rule to keep its history.");
  off.hidden = true;

  /** @param {string} period */
  function follow(period) {
    const signal = restart();
    repeat(5000, signal, trouble.report, async () => {
      const { today, rule } = await settingOf(target.key, signal);
      const kept = rule?.history_days;
      chart.element.hidden = controls.hidden = kept === undefined;
      off.hidden = kept !== undefined;
      if (kept === undefined) return;
      const step = periods[period] > 1 ? "day" : "hour";
      /** @type {{points: {start: string, value: string}[]}} */
      const { points } = await get("history", { ...target, step, from: daysBefore(today, Math.min(periods[period], kept)), numbers: "string" }, signal);
      const begun = points.filter(({ start, value }) => value !== "0" || Date.parse(start) <= Date.now());
      chart.show(begun.map(({ start, value }) => ({ name: { day, hour }[step](start), value })));
    });
  }
  const controls = choice("Period", Object.keys(periods), "2 days", follow);
  follow("2 days");
  return card("History", controls, trouble.element, chart.element, off);
}

/** @type {(target: Target, signal: AbortSignal) => HTMLElement} */
function visitorsCard(target, signal) {
  const [chart, trouble, total] = [bars("visitors", "second", signal), notice(), el("span", { class: "quiet" })];
  const none = empty("No view of this has named a visitor.");
  none.hidden = true;
  /** @type {(date?: string) => Promise<{value: string, estimated: boolean}>} */
  const visitors = (date) => get("visitors", { ...target, from: date, to: date, numbers: "string" }, signal);
  /** Each day is a request, so those that are over are read once. @type {Map<string, string>} */
  const past = new Map();

  repeat(5000, signal, trouble.report, async () => {
    const [{ today, rule }, ever] = await Promise.all([settingOf(target.key, signal), visitors()]);
    chart.element.hidden = ever.value === "0";
    none.hidden = ever.value !== "0";
    if (ever.value === "0") return;
    total.textContent = `${ever.estimated ? "about " : ""}${exact(ever.value)} in all`;
    const points = [];
    for (let back = Math.min(VISITOR_DAYS - 1, rule?.visitor_days ?? 0); back >= 0; back--) {
      const date = daysBefore(today, back);
      const value = past.get(date) ?? (await visitors(date)).value;
      if (back > 0) past.set(date, value);
      points.push({ name: day(date), value });
    }
    chart.show(points);
  });
  return card("Daily visitors", total, trouble.element, chart.element, none);
}

/** @type {(key: string, size: () => number, signal: AbortSignal) => HTMLElement} */
function fieldsCard(key, size, signal) {
  const [body, trouble] = [el("tbody"), notice()];
  repeat(500, signal, trouble.report, async () => {
    if (size() > MAX_FIELDS) redraw(body, [row(`More than ${exact(MAX_FIELDS)} fields are too many to list here.`, "")]);
    if (!(size() <= MAX_FIELDS)) return;
    /** @type {{counts: {fields?: Record<string, string>}[]}} */
    const { counts } = await get("counts", { key, numbers: "string" }, signal);
    redraw(body, Object.entries(counts[0].fields ?? {}).map(([field, value]) => row(keyLink(key, field), el("b", {}, exact(value)))));
  });
  return card("Fields", undefined, trouble.element, table(["Field", "Value"], body));
}

/** @type {import("./dashboard.js").Page} */
export function key({ query, signal }) {
  const target = { key: query.get("key") ?? "", field: query.get("field") ?? undefined };
  const [value, facts, cards] = [el("b", { id: "value" }, "…"), el("p", { class: "facts" }), el("div", { class: "columns fill" })];
  const [liveTrouble, trouble, restart] = [notice(), notice(), successive(signal)];
  let latest = NaN;
  watch([target], signal, liveTrouble.report, (reading) => {
    latest = Number(reading.value ?? latest);
    showReading(value, reading);
  });

  /** @type {string | undefined} */
  let drawn;
  repeat(3000, signal, trouble.report, async () => {
    /** @type {[KeyPage, Setting]} */
    const [{ keys }, { rule }] = await Promise.all([get("keys", { prefix: target.key, limit: 1 }, signal), settingOf(target.key, signal)]);
    const held = keys[0]?.key === target.key ? keys[0].kind : "not stored";
    const kind = held === "hash" && target.field !== undefined ? "field" : held;
    const meaning = { hash: "its number of fields", set: "its number of members", sketch: "an estimate" }[kind];
    facts.replaceChildren(...[kind, rule?.class, meaning].flatMap((fact) => (fact ? [el("span", {}, fact)] : [])));
    if (kind === drawn) return;
    drawn = kind;
    const signalOfCards = restart();
    cards.replaceChildren();
    if (kind === "hash") cards.append(fieldsCard(target.key, () => latest, signalOfCards));
    if (["counter", "field", "set"].includes(kind)) cards.append(historyCard(target, signalOfCards));
    if (["counter", "field"].includes(kind)) cards.append(visitorsCard(target, signalOfCards));
  });

  const title = el("h1", { class: "key" }, target.field === undefined ? target.key : `${target.key} › ${target.field}`);
  return el("div", { class: "stack" }, trouble.element, el("section", { class: "card hero" }, liveTrouble.element, el("div", {}, title, facts), value), cards);
}
