// The search for keys, with their live values.

import { encode, get, repeat, watch } from "./api.js";
import { card, el, empty, keyLink, notice, refill, row, showReading, successive, table } from "./dom.js";
import { topList } from "./top.js";

/** @import {KeyPage} from "./api.js" */

const PAGE_KEYS = 50;
const MAX_CALLS = 20;

/**
 * The server ends a page with each of a token's prefixes, so one may be empty though keys follow.
 * @type {(prefix: string, cursor: string | undefined, signal: AbortSignal) => Promise<KeyPage>}
 */
async function fullPage(prefix, cursor, signal) {
  const keys = [];
  for (let calls = 0; calls < MAX_CALLS && keys.length < PAGE_KEYS && (calls === 0 || cursor); calls++) {
    /** @type {KeyPage} */
    const page = await get("keys", { prefix, cursor, limit: PAGE_KEYS - keys.length }, signal);
    keys.push(...page.keys);
    cursor = page.cursor;
  }
  return { keys, cursor };
}

/** @type {import("./dashboard.js").Page} */
export function keys({ query, signal }) {
  const search = el("input", { type: "search", placeholder: "Search by prefix", "aria-label": "Search by prefix", autocapitalize: "off", spellcheck: "false" });
  search.value = query.get("prefix") ?? "";
  const [body, none, next] = [el("tbody"), empty(""), el("a", { class: "button", hidden: "" }, "Next page")];
  const [listTrouble, liveTrouble] = [notice(), notice()];
  const [restartList, restartWatch] = [successive(signal), successive(signal)];
  let listed = "";

  /** @param {KeyPage} page */
  function show({ keys, cursor }) {
    next.hidden = !cursor;
    next.href = `#/keys?${encode({ prefix: search.value, cursor })}`;
    none.hidden = keys.length > 0 || Boolean(cursor);
    none.textContent = search.value ? "No key starts with this." : "There are no keys.";
    if (listed === JSON.stringify(keys)) return;
    listed = JSON.stringify(keys);

    const named = keys.filter((entry) => !entry.not_text);
    const values = new Map(named.map(({ key }) => [key, el("b", {}, "…")]));
    refill(body, keys.map(({ key, kind, not_text }) => (not_text ? row(key, kind, "not UTF-8") : row(keyLink(key), kind, values.get(key)))));
    const watching = restartWatch();
    liveTrouble.report();
    if (!named.length) return;
    watch(named, watching, liveTrouble.report, (reading) => showReading(/** @type {HTMLElement} */ (values.get(reading.key)), reading));
  }

  /** @param {string} [cursor] */
  function follow(cursor) {
    const listing = restartList();
    repeat(3000, listing, listTrouble.report, async () => show(await fullPage(search.value, cursor, listing)));
  }
  search.oninput = () => {
    history.replaceState(null, "", `#/keys?${encode({ prefix: search.value })}`);
    follow();
  };
  follow(query.get("cursor") ?? undefined);

  const list = card("Keys", search, listTrouble.element, liveTrouble.element, table(["Key", "Kind", "Value or size"], body), none, next);
  return el("div", { class: "columns uneven" }, list, topList(signal, { limit: 15 }));
}
