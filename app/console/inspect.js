// Past turns with their traces, the search modes side by side, and for admins each tool and step by itself.

import { answerText, failedDrafts } from "./answer.js";
import { call, get, path, query } from "./api.js";
import { badge, count, empty, field, fill, h, json, select, table, tabs, when } from "./dom.js";
import { keepAsCase } from "./reply.js";

const MODES = ["hashLexical", "bm25", "hybrid", "embedding", "hybridEmbedding"];
const milliseconds = (value) => `${value < 10 ? value.toFixed(1) : Math.round(value).toLocaleString()} ms`;

export async function inspectView(me, tab = "turns", turnId) {
  const views = { turns: () => (turnId ? turnView(turnId) : turnsView(me)), modes: modesView, tools: toolsView };
  const labels = { turns: "Turns", modes: "Search modes", tools: me.role === "admin" && "Tools and steps" };
  return h(".page", h(".row.bar", h("h1", "Inspect"), tabs("inspect", tab, labels)), await (labels[tab] ? views[tab] : views.turns)());
}

/** The fields by which turns and reports are picked. `apply` is given their values. */
export function filters(me, apply, ...more) {
  const text = (label, name) => field(label, h("input", { name }));
  const day = (label, name) => field(label, h("input", { name, type: "date" }));
  const onsubmit = () => apply(Object.fromEntries(new FormData(form)));
  const form = h(
    "form.filters",
    { onsubmit },
    me.role === "auditor" && text("User", "user"),
    [text("Document", "document"), text("Issue code", "code"), day("From", "since"), day("To", "until"), more],
    h("button", "Show"),
  );
  return form;
}

async function turnsView(me) {
  const listing = h("div");
  const row = (each) => [
    h("a", { href: `#inspect/turns/${each.id}` }, each.question?.slice(0, 200) ?? (each.withheld ? "(withheld)" : "(erased)")),
    [badge(each.status), each.feedback && h("span.dim", ` rated ${each.feedback.rating}`)],
    ...(me.role === "auditor" ? [each.user] : []),
    when(each.asked_at),
  ];
  async function list(picked, before, rows = []) {
    const { turns, next } = await get(`v1/turns${query({ ...picked, before })}`);
    rows = [...rows, ...turns.map(row)];
    const headings = ["Question", "Status", ...(me.role === "auditor" ? ["User"] : []), "Asked"];
    fill(listing, rows.length ? table(headings, rows) : empty("No turn matches."), next && h("button", { onclick: () => list(picked, next, rows) }, "Show more"));
  }
  await list({});
  return [filters(me, list, field("Rating", select([["", "any"], "up", "down"], { name: "rating" }))), listing];
}

async function turnView(id) {
  const turn = await get(path`v1/turns/${id}`);
  const { spans } = await get(path`v1/traces/${turn.trace_id}`);
  const replayed = h("div", { role: "status" });
  async function replay() {
    const { diverged, divergence } = await call("POST", path`v1/turns/${id}/replay`);
    fill(replayed, diverged ? [h("p.problem", `Diverged at ${divergence.step}. ${divergence.what}`), json(divergence)] : h("p.note", "Replayed with no divergence."));
  }
  const facts = [turn.user, when(turn.asked_at), turn.model, `trace ${turn.trace_id}`].filter(Boolean).join(" · ");
  const wrong = turn.feedback?.rating === "down" || turn.outcome !== "committed";
  return [
    h(
      ".card.stack",
      h("h2", { dir: "auto" }, turn.question ?? "(no text)"),
      turn.answer ? answerText(turn.answer, [], () => {}) : h("p", turn.reply?.message),
      turn.error && h("p.problem", `It failed at ${turn.error.step}, in the ${turn.error.actor}. ${turn.error.message}`),
      turn.feedback?.comment && h("p.note", turn.feedback.comment),
      h(".row", badge(turn.status), h("span.dim", facts), h("span.grow"), h("button", { onclick: replay }, "Replay"), h("button", { onclick: () => keepAsCase(id, wrong) }, "Keep as a test")),
      replayed,
    ),
    h(".row.spread", h("h2", "Timeline"), h(".row.dim", ["code", "tool", "model"].map((actor) => h("span", h(`i.key.${actor}`), actor)))),
    timeline(spans),
    failedDrafts(turn.drafts, () => {}),
  ];
}

function timeline(spans) {
  const startOf = (span) => Date.parse(span.started_at);
  const first = Math.min(...spans.map(startOf));
  const whole = Math.max(...spans.map((each) => startOf(each) - first + each.duration_ms), 1);
  const under = (parent, depth) =>
    spans.filter((each) => (parent ? each.parent_id === parent.span_id : !spans.some((one) => one.span_id === each.parent_id))).map((span) => [
      h(
        `details.span${span.is_source ? ".failing" : ""}`,
        h(
          "summary",
          h("span.name", { style: `padding-left:${depth}rem` }, span.name, span.is_source && badge("failed_here")),
          h("span.track", h(`i.${span.error ? "error" : span.actor}`, { style: `margin-left:${(100 * (startOf(span) - first)) / whole}%;width:${(100 * span.duration_ms) / whole}%` })),
          h("span.figure", milliseconds(span.duration_ms)),
        ),
        json({ actor: span.actor, error: span.error ?? undefined, ...span.attributes }),
      ),
      under(span, depth + 1),
    ]);
  return h(".card.timeline", under(null, 0));
}

async function modesView() {
  const collection = select((await get("v1/collections")).collections.map((each) => each.name), { value: "default" });
  const [text, columns] = [h("input", { required: true, autofocus: true }), h(".modes")];
  const same = (id) => () => columns.querySelectorAll(".hit").forEach((each) => each.classList.toggle("pointed", each.dataset.chunk === id));
  const hit = (each) =>
    h(
      "li.hit",
      { "data-chunk": each.chunk_id, tabindex: 0, onmouseenter: same(each.chunk_id), onfocus: same(each.chunk_id) },
      h(".row.spread", h("strong", { dir: "auto" }, each.headings.at(-1) ?? each.title), h("span.dim", each.score.toFixed(2))),
      h("p.excerpt", { dir: "auto" }, each.text.replace(/^#+ .*$/gm, "")),
      h("p.dim", each.document_id),
    );
  async function onsubmit() {
    const found = [];
    for (const mode of MODES) {
      const { hits } = await call("POST", "v1/search", { query: text.value, collection: collection.value, mode, limit: 5, rewrite: false });
      found.push(h("section", h("h3", mode), hits.length ? h("ol", hits.map(hit)) : empty("Nothing found.")));
    }
    fill(columns, found);
  }
  return [h("form.filters", { onsubmit }, field("Query", text), field("Collection", collection), h("button.primary", "Compare")), columns];
}

async function toolsView() {
  const [{ tools }, { steps }] = await Promise.all([get("v1/tools"), get("v1/steps")]);
  const bench = h(".card.stack", empty("Choose a tool or a step."));
  const blank = ({ properties = {}, required = [] }) =>
    Object.fromEntries(required.map((name) => [name, properties[name]?.enum?.[0] ?? { array: [], integer: 0, number: 0, boolean: false }[properties[name]?.type] ?? ""]));
  function open(each, isTool) {
    const input = h("textarea.json", { rows: 6, spellcheck: "false", value: JSON.stringify(blank(each.parameters), null, 2) });
    const [output, approve] = [h("div", { role: "status" }), h("input", { type: "checkbox" })];
    const [run, cancel] = [h("button.primary", { onclick: start }, "Run"), h("button", { disabled: true, onclick: () => running.abort() }, "Cancel")];
    let running;
    async function start() {
      const [given, began] = [JSON.parse(input.value), performance.now()];
      const [address, body] = isTool ? [path`v1/tools/${each.name}`, { arguments: given, approve: approve.checked }] : [path`v1/steps/${each.name}`, given];
      [running, run.disabled, cancel.disabled] = [new AbortController(), true, false];
      fill(output, h("p.dim.working", "Running…"));
      const shown = await call("POST", address, body, running.signal).then(json, (error) => h("p.problem", error.name === "AbortError" ? "Cancelled." : error.message));
      fill(output, h("p.dim", milliseconds(performance.now() - began)), shown);
      [run.disabled, cancel.disabled] = [false, true];
    }
    const traits = isTool && h("p.dim", [each.effect, each.trust, `${each.risk} risk`, count(each.timeout, "second")].join(" · "));
    const asks = each.verdict === "approval" && h("label.row", approve, "I approve this call, which may change something");
    fill(bench, h("h2", each.name), h("p", each.description), traits, field("Input, as JSON", input), h("details", h("summary", "Schema"), json(each.parameters)), asks, h(".row", run, cancel), output);
  }
  const group = (title, items) => [h("h3", title), items.map((each) => h("button.link", { onclick: () => open(each, items === tools) }, each.name))];
  return h(".bench", h(".stack", group("Tools", tools), group("Steps", steps)), bench);
}
