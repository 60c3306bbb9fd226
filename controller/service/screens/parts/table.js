// Panels, tables, lists of facts, and bars inside tables.

import { attempt, h } from "../dom.js";
import { NONE } from "../format.js";

const PAGE = 50;

/** `title` may be a list: the heading, then what goes at its right. */
export function panel(title, ...children) {
  const [heading, ...tools] = [title].flat();
  return h("section.panel", { "aria-label": heading }, h(".title", h("h2", heading), tools), children);
}

export const empty = (text) => h("p.empty", text);

/** A column is `[heading, cell(row), classes]`. Class `n` is for numbers, and `wide` is left off phones. */
export function table(columns, rows, whenEmpty = "None.") {
  if (!rows.length) return empty(whenEmpty);
  const shown = columns.filter(Boolean);
  const head = shown.map(([heading, , classes]) => h("th", { class: classes, scope: "col" }, heading));
  const row = (values) =>
    h(
      "tr",
      shown.map(([, cell, classes]) => h("td", { class: classes }, cell(values) ?? NONE)),
    );
  return h(".scroller", h("table", h("thead", h("tr", head)), h("tbody", rows.map(row))));
}

export const bar = (share) => h(".bar", h("i", { style: { width: `${100 * (share || 0)}%` } }));

export const facts = (pairs) =>
  h(
    "dl",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value ?? NONE)]),
  );

export const figure = (name, value, note) =>
  h(".figure", h("span", name), h("b", value), note && h("small", note));

/** A list that grows. `load(cursor)` gives `{rows, next}`, and `draw(rows, page)` gets all rows so far. */
export async function pages(load, draw) {
  const element = h(".pages");
  const rows = [];
  async function more(cursor) {
    const page = await load(cursor);
    rows.push(...page.rows);
    const onclick = attempt(async () => {
      button.disabled = true; // a second tap would add the same rows again
      await more(page.next).finally(() => (button.disabled = false));
    });
    const button = page.next == null ? "" : h("button.more", { onclick }, "Show older");
    element.replaceChildren(draw(rows, page), button);
  }
  await more();
  return element;
}

/** A `load` for `pages`, for a route that goes on from its last row's `key`. */
export const olderThan = (key, read) => async (cursor) => {
  const rows = await read(cursor, PAGE);
  return { rows, next: rows.length >= PAGE ? rows.at(-1)[key] : null };
};
