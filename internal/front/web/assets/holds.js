// The open holds, soonest to expire first.

import { encode, get, repeat } from "./api.js";
import { card, el, empty, keyLink, notice, redraw, row, table } from "./dom.js";
import { duration, exact } from "./format.js";

/**
 * @typedef {{key: string, field?: string, delta: string}} Change
 * @typedef {{id: string, expires_at: string, changes: Change[]}} Hold
 */

const MAX_CHANGES = 5;

/** @param {Change} change */
const drawChange = ({ key, field, delta }) => el("span", { class: "change" }, keyLink(key, field), el("b", {}, (delta.startsWith("-") ? "" : "+") + exact(delta)));

/** @param {Hold} hold */
function drawHold({ id, changes, expires_at: expiry }) {
  const more = changes.length - MAX_CHANGES;
  const listed = el("div", { class: "changes" }, ...changes.slice(0, MAX_CHANGES).map(drawChange), more > 0 && `and ${exact(more)} more`);
  return row(el("span", { class: "key" }, id), listed, duration(Date.parse(expiry) - Date.now()));
}

/** @type {import("./dashboard.js").Page} */
export function holds({ query, signal }) {
  const [body, trouble, next] = [el("tbody"), notice(), el("a", { class: "button", hidden: "" }, "Next page")];
  const none = empty("No hold is open.");
  none.hidden = true;
  repeat(1000, signal, trouble.report, async () => {
    /** @type {{holds: Hold[], cursor?: string}} */
    const { holds, cursor } = await get("holds", { cursor: query.get("cursor") ?? undefined, numbers: "string" }, signal);
    redraw(body, holds.map(drawHold));
    none.hidden = holds.length > 0;
    next.hidden = !cursor;
    next.href = `#/holds?${encode({ cursor })}`;
  });
  return el("div", {}, card("Open holds", undefined, trouble.element, table(["Hold", "Changes", "Expires in"], body), none, next));
}
