// Calls the server. Paths are relative, so the console also works under a proxy's prefix.

const TOKEN = "groundwell.token";

/** It is kept only for as long as this tab is open. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => (value ? sessionStorage.setItem(TOKEN, value) : sessionStorage.removeItem(TOKEN)),
};

/** path`v1/turns/${id}` keeps each value within its part of the address. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));
export const query = (values) => `?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

export function send(method, address, body, signal) {
  const headers = token.get() ? { authorization: `Bearer ${token.get()}` } : {};
  if (body !== undefined && !(body instanceof FormData)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  return fetch(address, { method, headers, body, signal });
}

export async function request(...what) {
  const response = await send(...what);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  throw Object.assign(new Error(problem.detail ?? `The server replied ${response.status}.`), { status: response.status });
}

export async function call(...what) {
  const response = await request(...what);
  return response.status === 204 ? null : response.json();
}

export const get = (address) => call("GET", address);

/** Each server-sent event as its name and data. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const frames = (rest + piece.value).split("\n\n");
    rest = frames.pop();
    for (const found of frames.map((each) => /^event: (\w+)\ndata: (.*)$/s.exec(each))) {
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}
