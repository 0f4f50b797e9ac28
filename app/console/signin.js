// Signs in with a key, or at an OpenID Connect provider with PKCE.

import { get, token } from "./api.js";
import { field, h } from "./dom.js";

const PENDING = "groundwell.pending";
const here = () => location.origin + location.pathname;
const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
export const random = (bytes = 32) => base64url(crypto.getRandomValues(new Uint8Array(bytes)));

export function signInForm({ provider }, done) {
  const key = h("input", { type: "password", required: true, autocomplete: "off", autofocus: !provider });
  const onsubmit = async () => {
    token.set(key.value.trim());
    await get("v1/me").catch((error) => {
      throw error.status === 401 || !error.status ? new Error("That key is not in use here.") : error;
    });
    await done();
  };
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    h("p.dim", "Answers from your company's own sources, with every claim checked."),
    provider && h("button.primary", { type: "button", onclick: () => leaveFor(provider) }, "Sign in with your company account"),
    field(provider ? "Or an API key" : "API key", key),
    h(provider ? "button" : "button.primary", "Use this key"),
  );
}

async function leaveFor(provider) {
  if (!crypto.subtle) throw new Error("Signing in needs this page to be served over https.");
  const pending = { state: random(), verifier: random(), hash: location.hash };
  sessionStorage.setItem(PENDING, JSON.stringify(pending));
  const address = new URL(provider.authorization_endpoint);
  const parameters = {
    response_type: "code",
    client_id: provider.client_id,
    scope: provider.scope,
    redirect_uri: here(),
    state: pending.state,
    code_challenge: base64url(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(pending.verifier))),
    code_challenge_method: "S256",
  };
  for (const each of Object.entries(parameters)) address.searchParams.set(...each);
  location.assign(address);
}

/** If the provider has just sent the user back, trades its code for a token. */
export async function finishSignIn({ provider }) {
  const returned = new URLSearchParams(location.search);
  if (!provider || !returned.has("state")) return;
  const pending = JSON.parse(sessionStorage.getItem(PENDING));
  sessionStorage.removeItem(PENDING);
  history.replaceState(null, "", here() + (pending?.hash ?? ""));
  if (returned.get("state") !== pending?.state) throw new Error("That sign-in was not started here. Try again.");
  if (returned.has("error")) throw new Error(`The sign-in was refused: ${returned.get("error_description") ?? returned.get("error")}`);
  const body = new URLSearchParams({
    grant_type: "authorization_code",
    code: returned.get("code"),
    client_id: provider.client_id,
    redirect_uri: here(),
    code_verifier: pending.verifier,
  });
  const granted = await (await fetch(provider.token_endpoint, { method: "POST", body })).json();
  // Some providers' access tokens are for themselves alone. The server decides which of the two it takes.
  let refusal = new Error(`The provider gave no token: ${granted.error_description ?? granted.error}`);
  for (const each of [granted.access_token, granted.id_token].filter(Boolean)) {
    token.set(each);
    if (await get("v1/me").catch((error) => void (refusal = error))) return;
  }
  throw refusal;
}
