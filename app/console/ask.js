// The chat, and beside it the source of whichever claim is pointed at.

import { answerText, sourceCard } from "./answer.js";
import { events, get, path, request } from "./api.js";
import { empty, fill, h, select, when } from "./dom.js";
import { replyView, waitingApprovals } from "./reply.js";
import { random } from "./signin.js";

const STAGES = { gathered: "Reading the sources…", drafting: "Writing and checking…", calling: "Calling a tool…" };
const TURNS_RESUMED = 20;

export async function askView() {
  const thread = h(".thread", { role: "log", "aria-label": "Conversation" });
  const sources = h("div");
  const close = h("button.quiet.narrow-only", { onclick: () => panel.classList.remove("open") }, "Close");
  const panel = h("aside.sources", { "aria-label": "Source" }, h(".row.spread", h("h2", "Source"), close), sources);
  const question = h("textarea", { rows: 1, placeholder: "Ask a question", "aria-label": "Question", maxlength: 10000, dir: "auto", onkeydown });
  const submit = h("button.primary", "Ask");
  const [bar, waiting] = [h(".row.bar"), h("div")];
  let sessionId, scope, running, refreshed;

  const pointer = (evidence) => (citations, element, chosen) => {
    thread.querySelector(".pointed")?.classList.remove("pointed");
    element?.classList.add("pointed");
    const cited = evidence.filter((item) => citations.some((each) => each.evidence_id === item.id));
    fill(sources, cited.map((item) => sourceCard(item, citations)));
    if (chosen) panel.classList.add("open");
    panel.scrollTop = Math.max(0, (sources.querySelector("mark")?.offsetTop ?? 0) - panel.clientHeight / 2);
  };

  function begin(id = random(12)) {
    running?.abort();
    sessionId = id;
    fill(thread, h(".welcome", h("h1", "What would you like to know?"), h("p.dim", "Every claim in an answer is checked against its source before you see it.")));
    fill(sources, empty("Point at a claim to see the words that it rests on."));
  }

  function exchange(asked) {
    const reply = h(".reply");
    thread.querySelector(".welcome")?.remove();
    thread.append(h("p.question", { dir: "auto" }, asked), reply);
    return reply;
  }

  const follow = () => (thread.scrollTop = thread.scrollHeight);

  async function ask(asked) {
    const reply = exchange(asked);
    let [text, claims, evidence, stage, ended] = ["", [], [], "Searching…", false];
    const paint = () => (fill(reply, text && answerText(text, claims, pointer(evidence)), h("p.dim.working", stage)), follow());
    paint();
    try {
      await refreshed; // A question may be typed before the collections have been listed.
      const body = { question: asked, session_id: sessionId, stream: true, ...JSON.parse(scope?.value || "{}") };
      for await (const [name, data] of events(await request("POST", "v1/ask", body, running.signal))) {
        if (name === "error") throw new Error(data.detail);
        if (name === "status") stage = STAGES[data.stage];
        if (name === "evidence") evidence = data.evidence;
        if (name === "sentence") [text, claims] = [text + data.text, [...claims, ...data.claims]];
        if (name === "retract") [text, claims] = ["", []];
        if ((ended = name === "result")) fill(reply, replyView(data, pointer, true));
        else paint();
      }
      if (!ended) throw new Error("The connection was lost.");
    } catch (error) {
      fill(reply, h(error.name === "AbortError" ? "p.dim" : "p.problem", error.name === "AbortError" ? "Stopped." : error.message));
    }
    follow();
  }

  async function onsubmit() {
    const asked = question.value.trim();
    if (running) return running.abort();
    if (!asked) return;
    [question.value, running] = ["", new AbortController()];
    fill(submit, "Stop");
    await ask(asked);
    running = null;
    fill(submit, "Ask");
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!running) question.form.requestSubmit();
  }

  async function resume(id) {
    const { messages } = await get(path`v1/sessions/${id}`);
    const asked = messages.filter((each) => each.role === "user").slice(-TURNS_RESUMED);
    const turns = await Promise.all(asked.map((each) => get(path`v1/turns/${each.turn_id}`)));
    begin(id);
    turns.forEach(({ reply }, at) => fill(exchange(asked[at].content ?? "(erased)"), reply ? replyView(reply, pointer) : h("p.dim", "This answer is no longer available.")));
    follow();
  }

  async function refresh() {
    const [{ collections }, { skills }, { sessions }, { approvals }] = await Promise.all(["collections", "tools", "sessions?limit=15", "approvals"].map((each) => get(`v1/${each}`)));
    const named = collections.sort((a, b) => (b.name === "default") - (a.name === "default"));
    const choices = [
      ...named.map(({ name }) => [JSON.stringify(name === "default" ? {} : { collection: name }), name]),
      ...Object.keys(skills).map((skill) => [JSON.stringify({ skill }), `${skill} · skill`]),
    ];
    scope = select(choices.length ? choices : [["", "No documents yet"]], { "aria-label": "Collection or skill", value: scope?.value });
    const earlier = [["", "Earlier chats"], ...sessions.map((each) => [each.id, each.first_question?.slice(0, 60) ?? when(each.updated_at)])];
    const onchange = async ({ target }) => (await resume(target.value), (target.value = ""));
    fill(bar, scope, h("span.grow"), sessions.length > 0 && select(earlier, { "aria-label": "Earlier chats", onchange }), h("button", { onclick: () => (begin(), refresh()) }, "New chat"));
    fill(waiting, waitingApprovals(approvals));
    question.focus();
    follow();
  }

  function onshown() {
    refreshed = refresh().catch((error) => fill(bar, h("span.problem", error.message), h("button", { onclick: onshown }, "Try again")));
  }

  begin();
  const composer = h("form.composer", { onsubmit }, question, submit);
  return h(".ask", { onshown, onkeydown: (event) => event.key === "Escape" && panel.classList.remove("open") }, h("section.chat", bar, waiting, thread, composer), panel);
}
