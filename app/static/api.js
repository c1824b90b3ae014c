// Requests to the service, and the same requests as curl lines.

const base = new URL(".", location);
let key = "";

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The key stays in memory: it is in no address, storage or curl line. */
export function useKey(text) {
  key = text.trim();
}

/** URLSearchParams escapes quotes and brackets, so the result is safe in single quotes, and curl expands nothing. */
export function address(path, fields = {}) {
  const url = new URL(path, base);
  url.username = url.password = "";
  url.search = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== ""));
  return url.href;
}

export function curl(url) {
  const header = key ? '-H "Authorization: Bearer $LEXSEM_API_KEY" ' : "";
  return `curl ${header}'${url.replaceAll("'", "%27")}'`;
}

export async function get(url, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(url, { headers, signal }).catch(() => {
    throw new Refusal("The server cannot be reached. Press Enter to try again.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (response.status === 401) throw new Refusal(key ? "The server refused this key." : "This server needs a key.", 401);
  throw new Refusal(body?.error?.message ?? `The server sent no answer (status ${response.status}).`, response.status);
}
