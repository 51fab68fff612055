// The top list of any prefix whose rule keeps one.

import { get, repeat } from "./api.js";
import { card, choice, el, empty, keyLink, meter, notice, redraw, successive } from "./dom.js";
import { daysBefore, exact } from "./format.js";

/** How many days before today each period starts. @type {Record<string, number | undefined>} */
const periods = { Today: 0, Week: 6, All: undefined };

/**
 * @param {AbortSignal} signal
 * @param {{limit: number, optional?: boolean}} options an optional list is plainer, and hidden if no rule keeps one
 */
export function topList(signal, { limit, optional = false }) {
  const [list, trouble, restart] = [el("ol", { class: "ranks" }), notice(), successive(signal)];
  const prefixes = el("select", { "aria-label": "Prefix to rank" });
  const field = el("input", { type: "text", placeholder: "field, for hashes", "aria-label": "Field to rank, for hashes", spellcheck: "false" });
  let period = "Today";
  const periodChoice = choice("Period", Object.keys(periods), period, (name) => {
    period = name;
    follow();
  });
  const controls = el("div", { class: "controls", hidden: "" }, prefixes, !optional && field, periodChoice);
  const element = card("Top", controls, trouble.element, list);
  element.hidden = optional;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {import("./api.js").Rules} */
    const { today, rules } = await get("rules", {}, signal);
    const ranked = rules.filter((rule) => rule.top);
    controls.hidden = !ranked.length;
    element.hidden = optional && !ranked.length;
    if (!ranked.length) return redraw(list, [el("li", {}, empty("Set top = true in a rule to rank its keys."))]);
    if (prefixes.length !== ranked.length) prefixes.replaceChildren(...ranked.map(({ prefix }) => el("option", { value: prefix }, prefix || "all keys")));

    const [days, named] = [periods[period], field.value || undefined];
    const from = days === undefined ? undefined : daysBefore(today, days);
    /** @type {{counts: {key: string, value: string}[]}} */
    const { counts } = await get("top", { prefix: prefixes.value, field: named, from, limit, numbers: "string" }, signal);
    const ranks = counts.map(({ key, value }) => el("li", {}, keyLink(key, named), el("b", {}, exact(value)), meter(Number(value) / Number(counts[0].value))));
    redraw(list, ranks.length ? ranks : [el("li", {}, empty("Nothing was counted in this time."))]);
  }

  function follow() {
    const signal = restart();
    repeat(3000, signal, trouble.report, () => load(signal));
  }
  prefixes.onchange = field.oninput = follow;
  follow();
  return element;
}
