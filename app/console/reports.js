// The audit report and the release dashboard. The server writes both, and they are shown in a frame that runs no script.

import { get, path, query, request } from "./api.js";
import { empty, fill, h, save, select, tabs } from "./dom.js";
import { filters } from "./inspect.js";

const text = async (address) => (await request("GET", address)).text();
const framed = async (title, address) => h("iframe.report", { title, sandbox: true, srcdoc: await text(address) });

export async function reportsView(me, tab = "audit") {
  const labels = { audit: "Audit report", releases: ["auditor", "admin"].includes(me.role) && "Release dashboard" };
  const view = tab === "releases" && labels.releases ? releasesView() : auditView(me);
  return h(".page.tall", h(".row.bar", h("h1", "Reports"), tabs("reports", tab, labels)), await view);
}

async function auditView(me) {
  const holder = h(".grow");
  let picked;
  const show = async (values) => fill(holder, await framed("Audit report", `v1/reports${query({ ...(picked = values), format: "html" })}`));
  const download = async () => save("report.csv", await (await request("GET", `v1/reports${query({ ...picked, format: "csv" })}`)).blob(), "text/csv");
  await show({});
  const form = filters(me, show);
  form.append(h("button", { type: "button", onclick: download }, "Save as CSV"));
  return [form, holder];
}

async function releasesView() {
  const { datasets } = await get("v1/regressions");
  if (!datasets.length) return empty("Nothing has been run yet. Keep some answers as tests, and run groundwell eval regress.");
  const holder = h(".grow");
  const show = async (name) => fill(holder, await framed("Release dashboard", path`v1/regressions/${name}?format=html`));
  await show(datasets[0]);
  return [datasets.length > 1 && h(".row", select(datasets, { "aria-label": "Data set", onchange: ({ target }) => show(target.value) })), holder];
}
