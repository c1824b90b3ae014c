// A proxy may strip a path prefix that the server never learns of, so the address is taken from the browser.
const base = new URL(".", location).href;
const schema = await (await fetch(`${base}openapi.json`)).json();

SwaggerUIBundle({
  dom_id: "#swagger",
  spec: { ...schema, servers: [{ url: base.slice(0, -1) }] },
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
});
