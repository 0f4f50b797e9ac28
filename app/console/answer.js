// Shows an answer's Markdown with its claims marked. Links and images stay text, so an answer loads nothing.

import { badge, h, webAddress, when } from "./dom.js";

const ROW = /^\s*\|.*\|\s*$/;
const RULE = /^[\s|:-]+$/;
const FENCE = /^\s*(?:```|~~~)[^`]*$/;
const OPENING = /^\s*(?:(?<item>[-*+•] )|(?<heading>#{1,6} ))?/;
const INLINE = /(\*{3}[^*]+\*{3}|\*\*[^*]+\*\*|(?<![\w*])\*\w[^*]*(?<! )\*(?!\w)|~~[^~]+~~|`[^`]+`|(?<!\\)\[\d{1,3}(?:, ?\d{1,3})*\])/;
const MARKS = { "***": "strong", "**": "strong", "*": "em", "~~": "s", "`": "code" };

/** The server counts code points, where JavaScript counts halves of some. */
const length = (text) => [...text].length;

/** `marker` shows a citation's number. */
const emphasised = (piece, marker = (each) => each) =>
  piece.split(INLINE).map((each, at) => {
    const mark = at % 2 ? Object.keys(MARKS).find((one) => each.startsWith(one)) : "";
    if (mark === undefined) return marker(each);
    return mark ? h(MARKS[mark], each.slice(mark.length, -mark.length).replaceAll("\\|", "|")) : each.replace(/\\([[|])/g, "$1");
  });

/** `point` is called with the citations of the claim or the marker that the user points at. */
export function answerText(text, claims, point) {
  const characters = [...text];
  const pointable = (selector, citations, ...content) => {
    const show = (event) => point(citations, event.currentTarget, event.type === "click" || event.type === "keydown");
    const onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), show(event));
    return h(selector, { tabindex: 0, role: "button", onmouseenter: show, onfocus: show, onclick: show, onkeydown }, content);
  };
  const inline = (piece, inClaim) =>
    emphasised(piece, (each) => {
      const ids = each.match(/\d+/g).map(Number);
      const cited = claims.flatMap((claim) => claim.citations).filter((one) => ids.includes(one.evidence_id));
      return inClaim || !cited.length ? h("sup.marker", ids.join(", ")) : pointable("sup.marker", cited, ids.join(", "));
    });
  const between = (start, end, isCode) =>
    pieces(characters, claims, start, end).map(([piece, holders]) => {
      const claim = holders.find((each) => each.verdict !== "not_checkable");
      const shown = isCode ? piece : inline(piece, claim && piece.trim());
      if (!claim || !piece.trim()) return shown;
      return claim.citations.length ? pointable(`span.claim.${claim.verdict}`, claim.citations, shown) : h(`span.claim.${claim.verdict}`, shown);
    });
  return blocks(text, between);
}

function blocks(text, between, start = 0) {
  const whole = h(".prose", { dir: "auto" });
  const open = (tag) => (whole.lastChild?.localName === tag ? whole.lastChild : whole.appendChild(h(tag)));
  let code = null;
  for (const line of [...text].slice(start).join("").split("\n")) {
    const end = start + length(line);
    const opening = OPENING.exec(line);
    if (FENCE.test(line)) code = code ? null : whole.appendChild(h("pre"));
    else if (code) code.append(h("div", line ? between(start, end, true) : " "));
    else if (ROW.test(line) && !RULE.test(line)) {
      const grid = open("table");
      const bars = [...line.matchAll(/(?<!\\)\|/g)].map((each) => start + length(line.slice(0, each.index)));
      grid.append(h("tr", bars.slice(1).map((bar, at) => h(grid.firstChild ? "td" : "th", between(bars[at] + 1, bar)))));
    } else if (opening.groups.item) open("ul").append(h("li", between(start + length(opening[0]), end)));
    else if (!RULE.test(line) && line.trim()) whole.append(h(opening.groups.heading ? "h3" : "p", between(start + length(opening[0]), end)));
    start = end + 1;
  }
  return whole;
}

/** The text from `start` to `end`, cut wherever one of the spans begins or ends. Each piece has the spans that hold it. */
function pieces(characters, spans, start, end) {
  const edges = [...new Set(spans.flatMap((each) => [each.start, each.end]))].filter((at) => start < at && at < end).sort((a, b) => a - b);
  return [start, ...edges].map((from, at) => [characters.slice(from, edges[at] ?? end).join(""), spans.filter((each) => each.start <= from && from < each.end)]);
}

export const sourceName = (item) => (item.channel === "memory" ? "Your memory" : item.source);

/** One piece of evidence, with the cited parts highlighted. */
export function sourceCard(item, citations) {
  // A line that was broken only to fit is joined again. One character stands for another, so offsets hold.
  const characters = [...item.text.replace(/(?<=[\p{L},;] ?)\n(?=\p{Ll})/gu, " ")];
  const own = citations.filter((each) => each.evidence_id === item.id);
  const marked = (start, end, isCode) =>
    pieces(characters, own, start, end).map(([piece, holders]) => h(holders.length ? "mark" : "span", isCode ? piece : emphasised(piece)));
  // The headings that it opens with are in the card's own heading.
  const start = Math.min(length(/^(?:#{1,6} .*\n+)*/.exec(item.text)[0]), ...own.map((each) => each.start));
  const place = [...new Set([item.title, ...item.headings])].filter(Boolean).join(" › ");
  const href = webAddress(item.url);
  const facts = [item.page && `page ${item.page}`, item.as_of && `${item.channel === "knowledge" ? "version of" : "as of"} ${when(item.as_of)}`].filter(Boolean);
  return h(
    "article.source",
    h("h3", { dir: "auto" }, h("span.marker", item.id), place || sourceName(item)),
    h("p.dim", href ? h("a", { href, target: "_blank", rel: "noopener noreferrer" }, item.source) : sourceName(item), facts.map((each) => ` · ${each}`)),
    item.trust !== "company" && h("p", badge(item.trust === "user" ? "from_you" : "external")),
    h(".passage", blocks(characters.join(""), marked, start)),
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
