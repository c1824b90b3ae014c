"""Finds a request's endpoint. FastAPI's own routing and filling in of parameters cost more than our networks do."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse
from starlette.applications import Starlette
from starlette.types import ASGIApp, Receive, Scope, Send

from lexsem.app.errors import RefusedError


def route_path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class Service(FastAPI):
    """An endpoint is given the request alone, and returns a response. Its other parameters are for OpenAPI."""

    __call__ = Starlette.__call__  # without FastAPI's tracing, which would record query strings

    def build_middleware_stack(self) -> ASGIApp:
        routes: list[Any] = self.routes
        self.endpoints: dict[str, dict[str, Any]] = {route.path: {} for route in routes}
        for route in routes:
            for method in {"GET", "HEAD"} if "GET" in route.methods else route.methods:
                self.endpoints[route.path][method] = route.endpoint
        app: ASGIApp = self.dispatch
        for middleware, args, kwargs in reversed(self.user_middleware):
            app = middleware(app, *args, **kwargs)
        return app

    async def dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        app: ASGIApp
        if scope["type"] != "http":
            app = self.router  # which runs the lifespan
        elif (methods := self.endpoints.get(route_path(scope))) is None:
            app = self.redirect(scope)
        elif endpoint := methods.get(scope["method"]):
            app = await endpoint(Request(scope, receive))
        else:
            raise RefusedError(405, "method_not_allowed", "Method Not Allowed", {"Allow": ", ".join(sorted(methods))})
        await app(scope, receive, send)

    def redirect(self, scope: Scope) -> RedirectResponse:
        """From a path with a trailing slash. A relative address keeps the scheme and prefix that a proxy hides."""
        path, query = route_path(scope), scope["query_string"].decode(errors="replace")
        if (known := path.rstrip("/")) not in self.endpoints:
            raise RefusedError(404, "not_found", "Not Found")
        address = "../" * (len(path) - len(known)) + known.rpartition("/")[2]
        return RedirectResponse(f"{address}?{query}" if query else address)
