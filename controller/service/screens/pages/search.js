// Searching the log, as a table or a gallery. The address holds the search, so it can be shared.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { dateTime, plural, words } from "../format.js";
import { choice, field, form, go, link } from "../parts/form.js";
import { card, itemTable } from "../parts/items.js";
import { latestLots, lotName } from "../parts/lot-choice.js";
import { empty, pages, panel } from "../parts/table.js";

export async function show({ query }) {
  const { view, ...filter } = query;
  const isGallery = view === "gallery";
  if (isGallery) filter.has_picture = true;
  const [choices, lots] = await Promise.all([get("/api/choices"), latestLots(filter.lot_uid)]);

  async function load(cursor) {
    const page = await get("/api/items", { ...filter, cursor, limit: 60 });
    return { ...page, rows: page.items, next: page.cursor };
  }

  function draw(items, page) {
    const none = page.finished ? "No items match." : "None so far.";
    const gallery = () =>
      items.length
        ? h(
            ".gallery",
            items.map((item) => card(item)),
          )
        : empty(none);
    const reach = page.finished ? "" : ` Searched back to ${dateTime(page.searched_from_ms)}.`;
    return h(
      ".stack",
      isGallery ? gallery() : itemTable(items, choices.lines.length > 1, none),
      h("p.hint", `${plural(items.length, "item")} shown, the newest first.${reach}`),
    );
  }

  const results = await pages(load, draw).catch((error) => h("p.problem", error.message));
  const viewLink = (text, name) =>
    h(
      "a.button",
      { href: link("search", { ...query, view: name }), class: view === name ? "button primary" : null },
      text,
    );
  const csv = h("a.button", { href: url("/api/items.csv", filter), download: true }, "Export CSV");
  return [
    filters(query, choices, lots),
    panel(["Items", viewLink("Table"), viewLink("Gallery", "gallery"), csv], results),
  ];
}

function filters(query, choices, lots) {
  const typed = (label, name, attributes) => field(label, { name, value: query[name], ...attributes });
  const amount = (label, name, max) => typed(label, name, { type: "number", min: 0, max, step: "any" });
  const menu = (label, name, options) =>
    choice(label, { name, value: query[name] }, [["", "Any"], ...options]);
  const worded = (names) => names.map((name) => [name, words(name)]);
  const rarer = [
    typed("Lane", "lane", { type: "number", min: 1, max: 255 }),
    menu("Rule", "rule", choices.rules),
    menu("Doubt", "doubt", worded(choices.doubts)),
    menu("Line", "line", choices.lines),
    amount("Confidence from (0 to 1)", "min_confidence", 1),
    amount("Confidence below", "max_confidence", 1),
    amount("Diameter from, mm", "min_diameter_mm"),
    amount("Diameter below, mm", "max_diameter_mm"),
    amount("Length from, mm", "min_length_mm"),
    amount("Length below, mm", "max_length_mm"),
  ];
  const open = rarer.some((element) => query[element.lastChild.name]);
  return panel(
    "Search",
    form(
      (values) => go("search", { ...values, view: query.view }),
      h(
        ".filters",
        typed("From", "from", { type: "datetime-local" }),
        typed("To", "to", { type: "datetime-local" }),
        menu(
          "Lot",
          "lot_uid",
          lots.map((lot) => [lot.uid, lotName(lot)]),
        ),
        menu("Class", "class_name", [...new Set(Object.values(choices.attributes).flat())]),
        menu("Outlet", "outlet", choices.outlets),
        menu("Outcome", "outcome", worded(choices.outcomes)),
      ),
      h("details", { open }, h("summary", "Lane, rule, confidence and size"), h(".filters", rarer)),
      h(".buttons", h("button.primary", "Search"), h("a.button", { href: link("search") }, "Clear")),
    ),
  );
}
