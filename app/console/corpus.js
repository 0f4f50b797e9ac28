// Collections and their documents: adding files, watching the job, looking at chunks, deleting.

import { call, get, path, query } from "./api.js";
import { badge, count, dialog, empty, field, fill, h, select, table, when } from "./dom.js";

const PAGE = 50;
const CHUNKS_AT_ONCE = 100;
const documentAt = (collection, id) => path`v1/collections/${collection}/documents/${id}`;

export async function corpusView(me, wanted) {
  const edits = ["editor", "admin"].includes(me.role);
  const names = (await get("v1/collections")).collections.map((each) => each.name);
  const collection = wanted || (names.includes("default") || !names.length ? "default" : names[0]);
  const [listing, total] = [h(".stack"), h("span.dim")];
  const go = (name) => (location.hash = path`corpus/${name}`);

  async function list(after = "", rows = []) {
    const found = await get(path`v1/collections/${collection}/documents` + query({ after, limit: PAGE })).catch((error) => {
      if (error.status !== 404) throw error;
    });
    rows = [...rows, ...(found?.documents ?? []).map(row)];
    fill(total, found && count((await get(path`v1/collections/${collection}`)).documents, "document"));
    const more = found?.next && h("button", { onclick: () => list(found.next, rows) }, "Show more");
    fill(listing, rows.length ? table(["Document", "Readers", "Chunks", "Updated", ""], rows) : empty("There are no documents here yet."), more);
  }

  const row = (each) => [
    [h("button.link", { onclick: () => showChunks(collection, each.id) }, each.title || each.id), h(".dim", each.id)],
    each.readers?.join(", ") ?? h("span.dim", "everyone"),
    String(each.chunks),
    when(each.updated_at),
    edits && h("button.quiet", { "aria-label": `Delete ${each.id}`, onclick: () => remove(collection, each.id, list) }, "Delete"),
  ];

  function create() {
    const name = h("input", { required: true, autofocus: true });
    const onsubmit = async () => (await call("POST", "v1/collections", { name: name.value.trim() }), box.close(), go(name.value.trim()));
    const box = dialog("New collection", h("form.stack", { onsubmit }, field("Name", name), h("button.primary", "Create")));
  }

  await list();
  const choice = select([...new Set([collection, ...names])], { "aria-label": "Collection", onchange: ({ target }) => go(target.value) });
  return h(
    ".page",
    h(".row.bar", h("h1", "Corpus"), choice, total, h("span.grow"), edits && h("button", { onclick: create }, "New collection")),
    edits && uploader(collection, () => list()),
    h(".documents", listing),
  );
}

function uploader(collection, changed) {
  const [jobs, readers] = [h(".stack", { role: "status" }), h("input", { placeholder: "everyone; or hr, legal" })];
  async function upload(files) {
    if (!files.length) return;
    const form = new FormData();
    for (const file of files) form.append("files", file);
    if (readers.value.trim()) form.append("readers", readers.value);
    const card = h(".card", h("p", `Sending ${count(files.length, "file")}…`), h("progress"));
    jobs.prepend(card);
    try {
      let job = await call("POST", path`v1/collections/${collection}/documents`, form);
      for (; ["queued", "running"].includes(job.state) && card.isConnected; job = await get(path`v1/jobs/${job.id}`)) {
        fill(card, h("p", `${job.stage ?? "Waiting"}: ${job.done} of ${job.total}`), h("progress", { max: job.total || 1, value: job.done }));
        await new Promise((done) => setTimeout(done, 400));
      }
      fill(card, jobResult(job));
      await changed();
    } catch (error) {
      fill(card, h("p.problem", error.message));
    }
  }
  const input = h("input.unseen", { type: "file", multiple: true, onchange: () => upload([...input.files]).finally(() => (input.value = "")) });
  const hovering = (over) => (event) => (event.preventDefault(), zone.classList.toggle("over", over));
  const ondrop = (event) => (hovering(false)(event), upload([...event.dataTransfer.files]));
  const zone = h(
    "label.drop",
    { ondragover: hovering(true), ondragleave: hovering(false), ondrop },
    input,
    h("strong", "Drop files here, or choose them"),
    h("span.dim", "They are added at once, and listed below if you may read them."),
    h("span.dim", "PDF, Word, PowerPoint, Excel, CSV, HTML, Markdown, e-mail and more"),
  );
  return [h(".upload", field("Who may read the files that you add", readers), zone), jobs];
}

function jobResult({ state, report, error }) {
  const tally = report && `${report.added} added, ${report.updated} updated, ${report.unchanged} unchanged, ${report.failed.length} failed`;
  const failures = (report?.failed ?? []).map((each) => h("li", h("strong", each.path), ` ${each.reason}`));
  return [h("p.row", badge(failures.length ? "failed" : state), tally), error && h("p.problem", error), failures.length > 0 && h("ul.issues", failures)];
}

async function showChunks(collection, id) {
  const found = await get(documentAt(collection, id));
  const characters = [...found.text];
  const chunk = ({ start, end, page, headings }, at) =>
    h(
      "article.source",
      h("p.dim", [`Chunk ${at + 1}`, page && `page ${page}`, headings.join(" › ")].filter(Boolean).join(" · ")),
      h(".passage", { dir: "auto" }, characters.slice(start, end).join("")),
    );
  const from = (first) => {
    const more = h("button", { onclick: () => more.replaceWith(from(first + CHUNKS_AT_ONCE)) }, "Show more");
    const shown = found.places.slice(first, first + CHUNKS_AT_ONCE).map((each, at) => chunk(each, first + at));
    return h("div", shown, first + CHUNKS_AT_ONCE < found.places.length && more);
  };
  dialog(found.title || id, from(0));
}

function remove(collection, id, changed) {
  const purge = h("input", { type: "checkbox" });
  const onsubmit = async () => (await call("DELETE", documentAt(collection, id) + query({ purge: purge.checked })), box.close(), changed());
  const box = dialog(
    "Delete this document?",
    h("form.stack", { onsubmit }, h("p", id), h("label.row", purge, "Also erase its text from past answers"), h("button.danger", "Delete")),
  );
}
