// The engineer's page: the health of the link and the cameras, and tests of the ejectors.

import { send } from "../api.js";
import { attempt, h, notice, redraw } from "../dom.js";
import { number } from "../format.js";
import { choice, field, form } from "../parts/form.js";
import { facts, panel, table } from "../parts/table.js";
import { needs, session } from "../session.js";
import { onStatus } from "../status.js";

const fault = (text) => h("span.mark.high", `✕ ${text}`);

export function show({ signal }) {
  const [link, cameras] = [h(".live"), h(".live")];
  onStatus(signal, (status) => {
    if (!status) return;
    redraw(link, status.link, linkFacts);
    redraw(cameras, status.cameras, cameraTable);
  });
  const links = { "API reference": "/docs", Metrics: "/metrics", Health: "/healthz" };
  return h(
    ".columns",
    panel("PLC link", link),
    panel("Cameras", cameras),
    panel("Ejector test", pulseForm()),
    panel("Timing trial", trialForm(signal)),
    panel(
      "For other programs",
      h(
        ".buttons",
        Object.entries(links).map(([text, href]) => h("a.button", { href }, text)),
      ),
    ),
  );
}

const linkFacts = (link) =>
  facts([
    ["PLC", link.connected ? "Connected" : fault("Not connected")],
    ["Round trip", `${number(link.round_trip_ms, 1)} ms`],
    ["Frame to PLC, median", `${number(link.latency_p50_ms, 1)} ms`],
    ["Frame to PLC, 99th percentile", `${number(link.latency_p99_ms, 1)} ms`],
    ["Late commands", number(link.late)],
    ["Reconnections", number(link.reconnects)],
    ["Rows waiting for the disk", number(link.rows_waiting)],
    ["Records dropped for want of room", link.events_dropped ? fault(number(link.events_dropped)) : "0"],
    ["Messages that inspection did not take", number(link.messages_refused)],
  ]);

const cameraTable = (cameras) =>
  table(
    [
      [
        "Camera",
        (camera) => [
          h("b", camera.name),
          h("small", camera.inspecting ? "inspecting" : fault("Not inspecting")),
        ],
      ],
      ["Frames/s", (camera) => number(camera.frames_per_s, 1), "n"],
      ["Dropped", (camera) => number(camera.frames_lost), "n"],
      ["Views an item", (camera) => number(camera.views_per_item, 1), "n"],
      ["Encoder ÷ picture", (camera) => number(camera.encoder_ratio, 3), "n"],
    ],
    cameras,
  );

const outletChoice = () => choice("Outlet", { name: "outlet" }, Object.keys(session.plant.line.ejectors));

function pulseForm() {
  const { lanes, ejectors } = session.plant.line;
  async function submit({ outlet, ejector }) {
    await send("POST", "/api/line/pulse", { outlet, ejector: Number(ejector) });
    notice(`Pulsed ${outlet} ${ejector}.`);
  }
  const max = Math.max(...Object.values(ejectors));
  const which = field(lanes ? "Lane" : "Nozzle", {
    name: "ejector",
    type: "number",
    value: 1,
    min: 1,
    max,
    required: true,
  });
  return form(
    submit,
    h("p.hint", "Fires one ejector once, only while the line is stopped. Keep hands clear."),
    h(".fields", outletChoice(), which, h("button", needs("engineer"), "Pulse")),
  );
}

function trialForm(signal) {
  const running = h(".title");
  const end = h(
    "button",
    { type: "button", onclick: attempt(() => send("DELETE", "/api/line/trial")), ...needs("engineer") },
    "End trial",
  );
  onStatus(signal, (status) =>
    redraw(running, status?.trial ?? null, (trial) =>
      trial?.outlet
        ? [h("p.caution", `1 in ${trial.every} goes to ${trial.outlet}, trimmed ${trial.trim_mm} mm.`), end]
        : [],
    ),
  );
  return form(
    ({ outlet, every, trim_mm }) =>
      send("PUT", "/api/line/trial", { outlet, every: Number(every), trim_mm: Number(trim_mm) }),
    h("p.hint", "Sends every Nth item to one outlet, whatever its grade. Trim until each leaves cleanly."),
    h(
      ".fields",
      outletChoice(),
      field("Every", { name: "every", type: "number", value: 10, min: 1, required: true }),
      field("Trim, mm", { name: "trim_mm", type: "number", value: 0, step: "any", required: true }),
      h("button", needs("engineer"), "Apply"),
    ),
    running,
  );
}
