"""The web page, and Swagger UI at /docs. Their links are relative, so they work under any path prefix."""

from functools import partial

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles

SCRIPTS = ("page.js", "question.js", "views.js", "api.js", "draw.js", "csv.js", "docs.js", "swagger-ui-bundle.js")
ASSETS = (*SCRIPTS, "page.css", "icon.svg", "swagger-ui.css")
FILES = {"/": "index.html", "/docs": "docs.html", **{f"/static/{name}": name for name in ASSETS}}
# These are the same on every server, and a browser could not send a key for them.
PUBLIC = frozenset({*FILES, "/openapi.json"})
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
}


def add_pages(app: FastAPI) -> None:
    folders = StaticFiles(packages=[("lexsem.app", "static"), ("fastapi_offline", "static")])

    async def page(name: str, request: Request) -> Response:
        response = await folders.get_response(name, request.scope)
        response.headers.update(HEADERS)
        return response

    for path, name in FILES.items():
        app.add_route(path, partial(page, name), name=name, include_in_schema=False)
