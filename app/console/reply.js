// A finished reply: its text, its verdict, and what can be done with it.

import { answerText, failedDrafts } from "./answer.js";
import { call, get, path } from "./api.js";
import { badge, count, dialog, field, fill, h, json, save, toast, when } from "./dom.js";

/** `pointer` makes, of the evidence, the function that shows a citation. A `fresh` reply shows its first source. */
export function replyView(reply, pointer, fresh = false) {
  const view = h("div");
  const point = pointer(reply.evidence);
  const claims = reply.answer ? reply.audit.claims : [];
  const checked = claims.filter((each) => each.verdict === "grounded");
  const warnings = reply.answer ? reply.audit.issues.map((each) => each.message) : [];
  const notes = [reply.notice, reply.error && `This answer breaks off. ${reply.error.message}`, ...warnings].filter(Boolean);
  if (fresh && checked.length) point(checked[0].citations);
  return fill(
    view,
    reply.answer ? answerText(reply.answer, claims, point) : h("p", { dir: "auto" }, reply.message),
    notes.map((each) => h("p.note", each)),
    reply.approval && approvalCard(reply.approval, (next) => view.replaceWith(replyView(next, pointer, true))),
    h(
      ".row.verdict",
      badge(reply.status),
      checked.length > 0 && h("span.dim", `${count(checked.length, "claim")} checked`),
      h("span.row.actions", !reply.approval && ratings(reply.turn_id), h("a", { href: `#inspect/turns/${reply.turn_id}` }, "Trace")),
    ),
    (reply.status === "rejected" || reply.attempts > 1) && draftsOf(reply.turn_id, point),
  );
}

function draftsOf(turnId, point) {
  const list = h("div");
  const ontoggle = async () => fill(list, failedDrafts((await get(path`v1/turns/${turnId}`)).drafts, point));
  return h("details", { ontoggle }, h("summary", "Rejected drafts"), list);
}

function approvalCard(approval, decided, askedBy) {
  const decide = (approve) => async () => {
    buttons.disabled = true;
    decided(await call("POST", path`v1/approvals/${approval.id}`, { approve }).finally(() => (buttons.disabled = false)));
  };
  const buttons = h("fieldset.row", h("button.primary", { onclick: decide(true) }, "Approve"), h("button", { onclick: decide(false) }, "Decline"));
  const by = approval.approvers.length ? ` It needs a member of ${approval.approvers.join(" or ")}.` : "";
  return h(
    ".card.approval",
    h("h3", approval.description),
    h("p.dim", `${askedBy ? `Asked by ${askedBy}. ` : ""}${approval.reason}${by} Open until ${when(approval.expires_at)}.`),
    json({ [approval.tool]: approval.arguments }),
    buttons,
  );
}

export function waitingApprovals(records) {
  const card = ({ approval, asked_by }) => {
    const shown = approvalCard(approval, (reply) => shown.replaceWith(h("p.card", reply.answer ?? reply.message)), asked_by);
    return shown;
  };
  const open = () => dialog("Waiting for approval", records.map(card));
  return records.length > 0 && h("p.note.row.spread", `${count(records.length, "call")} waiting for approval.`, h("button", { onclick: open }, "Review"));
}

function ratings(turnId) {
  const keep = h("button.quiet", { hidden: true, onclick: () => keepAsCase(turnId, buttons[1].ariaPressed === "true") }, "Keep as a test");
  const button = ([rating, label]) => {
    const onclick = async () => {
      await call("PUT", path`v1/turns/${turnId}/feedback`, { rating });
      for (const each of buttons) each.ariaPressed = String(each === own);
      keep.hidden = false;
    };
    const own = h(`button.quiet.thumb.${rating}`, { "aria-label": label, title: label, "aria-pressed": "false", onclick });
    return own;
  };
  const buttons = [["up", "Good answer"], ["down", "Bad answer"]].map(button);
  return [keep, buttons];
}

/** A case belongs in git, so it is saved as a file. */
export function keepAsCase(turnId, wasWrong) {
  const [expect, tags, include] = [h("textarea", { rows: 3 }), h("input"), h("input")];
  const listed = (input) => input.value.split(",").map((each) => each.trim()).filter(Boolean);
  const problem = h("p.problem");
  const onsubmit = async () => {
    const body = { tags: listed(tags), include: listed(include), expect: wasWrong ? expect.value.trim() : null };
    const made = await call("POST", path`v1/turns/${turnId}/case`, body).catch((error) => void fill(problem, error.message));
    if (!made) return;
    save(`case-${turnId.slice(0, 8)}.json`, `${JSON.stringify(made, null, 2)}\n`, "application/json");
    box.close();
    toast("Saved. Put the file in the folder that groundwell eval regress reads.");
  };
  const box = dialog(
    "Keep as a regression case",
    h(
      "form.stack",
      { onsubmit },
      wasWrong && field("What it should have answered; empty if it should not have", expect),
      field("Tags, with commas", tags),
      field("Restricted sources that may go in it, with commas", include),
      problem,
      h("button.primary", "Save the case"),
    ),
  );
}
