// Builds elements. Text only ever becomes text nodes, so nothing that a user or a document says is read as markup.

/** h("a.quiet", {href, onclick}, ...children). The properties may be left out; false and null children are. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), guarded(value));
    else if (name === "value") element.value = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((each) => each != null && each !== false && each !== ""));
  return element;
}

/** Whatever goes wrong in a handler is told to the user. */
export function guarded(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    try {
      await action(event);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message);
    }
  };
}

let hiding;
export function toast(text) {
  const box = fill(document.getElementById("toast"), text);
  box.hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => (box.hidden = true), 7000);
}

export const field = (label, control) => h("label.field", h("span", label), control);
export const empty = (text) => h("p.empty", text);
export const json = (value) => h("pre.json", { tabindex: 0 }, JSON.stringify(value, null, 2));
export const when = (moment) => new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const badge = (status) => h(`span.badge.${status}`, status.replace("_", " "));
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const webAddress = (url) => (/^https?:\/\//i.test(url ?? "") ? url : null);

/** Each choice is a value, or a value and its label. */
export function select(choices, properties = {}) {
  const element = h("select", properties, choices.map((each) => h("option", { value: [each].flat()[0] }, [each].flat().at(-1))));
  if ([...element.options].some((each) => each.value === properties.value)) element.value = properties.value;
  return element;
}

export function table(headings, rows) {
  const cells = (tag, row) => h("tr", row.map((each) => h(tag, { dir: "auto" }, each)));
  return h(".scroll", h("table", h("thead", cells("th", headings)), h("tbody", rows.map((row) => cells("td", row)))));
}

export function tabs(section, current, labels) {
  const link = ([name, label]) => h("a", { href: `#${section}/${name}`, "aria-current": name === current && "page" }, label);
  return h("nav.tabs", { "aria-label": section }, Object.entries(labels).filter(([, label]) => label).map(link));
}

export function dialog(title, ...content) {
  const close = h("button.quiet", { onclick: () => box.close() }, "Close");
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h(".row.spread", h("h2", title), close), content);
  document.body.append(box);
  box.showModal();
  return box;
}

export function save(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
