// Requests to the service, and the same requests as curl lines.

const base = new URL(".", location);
let key = "";

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.temporary = ![400, 401, 413, 422].includes(status); // those would come again
  }
}

/** The key stays in memory: it is in no address, storage or curl line. */
export function useKey(text) {
  key = text.trim();
}

/** A GET, or with a body a POST. A list in the query is a repeated parameter, and an empty value is left out. */
export function request(path, query = {}, body = undefined) {
  const url = new URL(path, base);
  url.username = url.password = "";
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== "") url.searchParams.append(name, value);
  }
  return { url: url.href, json: JSON.stringify(body) };
}

/** Apostrophes are escaped so that the shell's single quotes hold. A query's brackets already are, so curl expands none. */
export function curl({ url, json }) {
  const header = key ? '-H "Authorization: Bearer $LEXSEM_API_KEY" ' : "";
  const data = json ? ` -H 'Content-Type: application/json' -d '${json.replaceAll("'", "\\u0027")}'` : "";
  return `curl ${header}'${url.replaceAll("'", "%27")}'${data}`;
}

/** An error's message, without the name of the setting behind a limit: only the server's owner can use that. */
export const messageOf = (error) => error.message.replace(/ \((max|LEXSEM)_\w+\)/g, "");

export async function send({ url, json }, signal) {
  const headers = new Headers(json && { "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const response = await fetch(url, { method: json ? "POST" : "GET", body: json, headers, signal }).catch(() => {
    throw new Refusal("The server cannot be reached.");
  });
  const body = await response.json().catch(() => null);
  signal.throwIfAborted();
  if (response.ok && body) return body;
  if (response.status === 401) throw new Refusal(key ? "The server refused this key." : "This server needs a key.", 401);
  const message = body?.error?.message ? messageOf(body.error) : `The server sent no answer (status ${response.status}).`;
  throw new Refusal(message, response.status);
}
