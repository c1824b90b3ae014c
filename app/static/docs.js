// A proxy may strip a path prefix that the server never learns of, so the address is taken from the browser.
const base = new URL(".", location).href;
const schema = await (await fetch(`${base}openapi.json`)).json();

// Swagger UI fills a field from the parameter's own example, and not from its schema's.
for (const operation of Object.values(schema.paths).flatMap(Object.values)) {
  for (const parameter of operation.parameters ?? []) parameter.example = parameter.schema.examples?.[0];
}

SwaggerUIBundle({
  dom_id: "#swagger",
  spec: { ...schema, servers: [{ url: base.slice(0, -1) }] },
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
});
