// Signs the user in, and shows the section that the address names.

import { get, token } from "./api.js";
import { askView } from "./ask.js";
import { corpusView } from "./corpus.js";
import { empty, fill, guarded, h } from "./dom.js";
import { inspectView } from "./inspect.js";
import { reportsView } from "./reports.js";
import { finishSignIn, signInForm } from "./signin.js";

const SECTIONS = { ask: ["Ask", askView], corpus: ["Corpus", corpusView], inspect: ["Inspect", inspectView], reports: ["Reports", reportsView] };
const [nav, who, main] = ["header nav", "#who", "main"].map((each) => document.querySelector(each));
const server = await get("v1/sign-in");
let me, chat;

async function show() {
  if (!me) return;
  const address = location.hash;
  const [wanted, ...rest] = address.slice(1).split("/").map(decodeURIComponent);
  const section = Object.hasOwn(SECTIONS, wanted) ? wanted : "ask";
  const link = ([name, [label]]) => h("a", { href: `#${name}`, "aria-current": name === section && "page" }, label);
  fill(nav, Object.entries(SECTIONS).map(link));
  document.title = `${SECTIONS[section][0]} · Groundwell`;
  // The chat is kept while another section is looked at.
  const built = section === "ask" ? (chat ??= askView(me)) : SECTIONS[section][1](me, ...rest);
  const view = await built.catch((error) => {
    if (section === "ask") chat = null;
    return empty(error.message);
  });
  if (!me || address !== location.hash) return;
  fill(main, view);
  view.dispatchEvent(new Event("shown"));
}

async function enter() {
  me = server.open || token.get() ? await get("v1/me").catch(() => null) : null;
  if (!me) return leave();
  document.getElementById("toast").hidden = true;
  const name = h("span.dim", [me.user, me.tenant !== "default" && me.tenant, !server.open && me.role].filter(Boolean).join(" · "));
  fill(who, name, h("a.dim", { href: "docs" }, "API"), !server.open && h("button.quiet", { onclick: leave }, "Sign out"));
  await show();
}

function leave() {
  token.set(null);
  me = chat = null;
  server.open = false;
  for (const each of [nav, who]) fill(each);
  document.querySelector("dialog")?.close();
  if (!main.querySelector(".sign-in")) fill(main, signInForm(server, enter));
}

await guarded(() => finishSignIn(server))();
addEventListener("signed-out", leave);
addEventListener("hashchange", guarded(show));
await enter();
