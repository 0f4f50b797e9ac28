// Shows an answer's Markdown with its claims marked. Links and images stay text, so an answer loads nothing.

import { badge, h, webAddress, when } from "./dom.js";

const ROW = /^\s*\|.*\|\s*$/;
const RULE = /^[\s|:-]+$/;
const OPENING = /^\s*(?:(?<item>[-*+•] )|(?<heading>#{1,6} ))?/;
const INLINE = /(\*\*[^*]+\*\*|`[^`]+`|(?<!\\)\[\d{1,3}(?:, ?\d{1,3})*\])/;

/** The server counts code points, where JavaScript counts halves of some. */
const length = (text) => [...text].length;

/** `point` is called with the citations of the claim or the marker that the user points at. */
export function answerText(text, claims, point) {
  const characters = [...text];
  const pointable = (selector, citations, ...content) => {
    const show = (event) => point(citations, event.currentTarget, event.type === "click" || event.type === "keydown");
    const onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), show(event));
    return h(selector, { tabindex: 0, role: "button", onmouseenter: show, onfocus: show, onclick: show, onkeydown }, content);
  };
  const inline = (piece, inClaim) =>
    piece.split(INLINE).map((each, at) => {
      if (at % 2 === 0) return each.replace(/\\([[|])/g, "$1");
      if (each[0] !== "[") return each[0] === "`" ? h("code", each.slice(1, -1)) : h("strong", each.slice(2, -2));
      const ids = each.match(/\d+/g).map(Number);
      const cited = claims.flatMap((claim) => claim.citations).filter((one) => ids.includes(one.evidence_id));
      return inClaim || !cited.length ? h("sup.marker", ids.join(", ")) : pointable("sup.marker", cited, ids.join(", "));
    });
  const between = (start, end) => {
    const edges = claims.flatMap((claim) => [claim.start, claim.end]).filter((at) => start < at && at < end);
    return [start, ...edges].map((from, at) => {
      const piece = characters.slice(from, edges[at] ?? end).join("");
      const claim = claims.find((each) => each.start <= from && from < each.end && each.verdict !== "not_checkable");
      if (!claim || !piece.trim()) return inline(piece, false);
      return claim.citations.length
        ? pointable(`span.claim.${claim.verdict}`, claim.citations, inline(piece, true))
        : h(`span.claim.${claim.verdict}`, inline(piece, true));
    });
  };
  return blocks(text, between);
}

function blocks(text, between) {
  const whole = h(".prose", { dir: "auto" });
  const open = (tag) => (whole.lastChild?.localName === tag ? whole.lastChild : whole.appendChild(h(tag)));
  let start = 0;
  for (const line of text.split("\n")) {
    const end = start + length(line);
    const opening = OPENING.exec(line);
    if (ROW.test(line) && !RULE.test(line)) {
      const grid = open("table");
      const bars = [...line.matchAll(/(?<!\\)\|/g)].map((each) => start + length(line.slice(0, each.index)));
      grid.append(h("tr", bars.slice(1).map((bar, at) => h(grid.firstChild ? "td" : "th", between(bars[at] + 1, bar)))));
    } else if (opening.groups.item) open("ul").append(h("li", between(start + length(opening[0]), end)));
    else if (!RULE.test(line) && line.trim()) whole.append(h(opening.groups.heading ? "h3" : "p", between(start + length(opening[0]), end)));
    start = end + 1;
  }
  return whole;
}

export const sourceName = (item) => (item.channel === "memory" ? "Your memory" : item.source);

/** One piece of evidence, with the cited parts highlighted. */
export function sourceCard(item, citations) {
  // A line that was broken only to fit is joined again. One character stands for another, so offsets hold.
  const characters = [...item.text.replace(/(?<=[\p{L},;] ?)\n(?=\p{Ll})/gu, " ")];
  const own = citations.filter((each) => each.evidence_id === item.id).sort((a, b) => a.start - b.start);
  const pieces = [];
  // The headings that it opens with are in the card's own heading.
  let at = Math.min(length(/^(?:#{1,6} .*\n+)*/.exec(item.text)[0]), own[0]?.start ?? Infinity);
  for (const { start, end } of own) {
    if (end > at) pieces.push(characters.slice(at, Math.max(at, start)).join(""), h("mark", characters.slice(Math.max(at, start), end).join("")));
    at = Math.max(at, end);
  }
  const place = [...new Set([item.title, ...item.headings])].filter(Boolean).join(" › ");
  const href = webAddress(item.url);
  const facts = [item.page && `page ${item.page}`, item.as_of && `as of ${when(item.as_of)}`].filter(Boolean);
  return h(
    "article.source",
    h("h3", { dir: "auto" }, h("span.marker", item.id), place || sourceName(item)),
    h("p.dim", href ? h("a", { href, target: "_blank", rel: "noopener noreferrer" }, item.source) : sourceName(item), facts.map((each) => ` · ${each}`)),
    item.trust !== "company" && h("p", badge(item.trust === "user" ? "from_you" : "external")),
    h(".passage", { dir: "auto" }, pieces, characters.slice(at).join("")),
  );
}

/** Drafts that failed the audit, each with why. */
export function failedDrafts(drafts, point) {
  const issue = (each) => h("li", h("code", each.code), ` ${each.message}`);
  return drafts
    .filter((draft) => !draft.audit.passed)
    .map((draft, at) =>
      h(".draft", h("p.dim", `Draft ${at + 1}, not delivered`), answerText(draft.text, draft.audit.claims, point), h("ul.issues", draft.audit.issues.map(issue))),
    );
}
