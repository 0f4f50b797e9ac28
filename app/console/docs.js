// The OpenAPI document as a page on which each request can be tried.

import { get, send, token } from "./api.js";
import { field, fill, h, table } from "./dom.js";

const api = await get("openapi.json");
const resolved = (schema) => (schema?.$ref ? resolved(api.components.schemas[schema.$ref.split("/").pop()]) : schema);

function typeOf(schema = {}) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf) return schema.anyOf.map(typeOf).filter((each) => each !== "null").join(" or ");
  if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).join(" | ");
  return schema.type === "array" ? `list of ${typeOf(schema.items)}` : (schema.type ?? "any");
}

function fields(schema) {
  const { properties, required = [], description } = resolved(schema) ?? {};
  const row = ([name, each]) => [h("code", name), typeOf(each), required.includes(name) ? "required" : (JSON.stringify(each.default) ?? "")];
  return [description && h("p.dim", description), properties && table(["Field", "Type", "Default"], Object.entries(properties).map(row))];
}

function trial(method, address, { parameters = [], requestBody }) {
  const content = requestBody?.content["application/json"];
  const body = content && h("textarea.json", { rows: 6, spellcheck: "false", value: JSON.stringify(content.example ?? {}, null, 2) });
  const inputs = parameters.map((each) => [each, h("input", { required: each.required, placeholder: typeOf(each.schema) })]);
  const output = h("div", { role: "status" });
  async function onsubmit() {
    const given = Object.fromEntries(inputs.filter(([, input]) => input.value).map(([{ name }, input]) => [name, input.value]));
    const search = new URLSearchParams(Object.entries(given).filter(([name]) => !address.includes(`{${name}}`)));
    const filled = address.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(given[name]));
    const response = await send(method.toUpperCase(), `${filled}?${search}`, body ? JSON.parse(body.value) : undefined);
    const text = await response.text();
    const isJson = text && response.headers.get("content-type")?.includes("json");
    fill(output, h("p", `HTTP ${response.status}`), text && h("pre.json", isJson ? JSON.stringify(JSON.parse(text), null, 2) : text));
  }
  const form = h("form.stack", { onsubmit }, h(".filters", inputs.map(([{ name }, input]) => field(name, input))), body && field("Body", body), h(".row", h("button.primary", "Send")), output);
  return (body || !requestBody) && form;
}

function operation([address, method, details]) {
  const reply = Object.entries(details.responses).find(([status]) => status < 300)?.[1].content?.["application/json"]?.schema;
  const request = Object.values(details.requestBody?.content ?? {}).find((each) => each.example) ?? Object.values(details.requestBody?.content ?? {})[0];
  return h(
    "details.operation",
    h("summary", h("span.badge", method.toUpperCase()), h("code", address), h("span.dim", details.description ?? details.summary)),
    h(".stack", request && [h("h3", "Request"), fields(request.schema)], reply?.$ref && [h("h3", "Reply"), fields(reply)], trial(method, address, details)),
  );
}

const operations = Object.entries(api.paths).flatMap(([address, methods]) => Object.entries(methods).map((each) => [address, ...each]));
const section = (tag) => [h("h2", tag), h(".card", operations.filter(([, , each]) => each.tags[0] === tag).map(operation))];
const shape = ([name, schema]) => h("details.operation", h("summary", h("code", name)), fields(schema));
const key = h("input", { type: "password", autocomplete: "off", value: token.get() ?? "", oninput: () => token.set(key.value.trim()) });
fill(
  document.querySelector("main"),
  h(
    ".page",
    h(".row.bar", h("h1", `API ${api.info.version}`), h("a", { href: "openapi.json" }, "openapi.json"), h("span.grow"), field("Key, for trying requests", key)),
    [...new Set(operations.map(([, , each]) => each.tags[0]))].map(section),
    h("h2", "Types"),
    h(".card", Object.entries(api.components.schemas).map(shape)),
  ),
);
