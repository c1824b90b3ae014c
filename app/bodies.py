"""Reading a request's body within its limits, and ending a request whose body is left unread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from pydantic_core import from_json
from starlette.requests import Request
from starlette.types import Message, Receive, Send

from lexsem.app.responses import RefusedError
from lexsem.app.settings import ServiceLimits
from lexsem.models.errors import InputError

MAX_BUFFERED_BYTES = 64 * 2**20  # of all bodies, each from its first byte until its request is answered
LINGER_SECONDS = 2


class BodyReader:
    def __init__(self, limits: ServiceLimits) -> None:
        self.limits, self.held_bytes = limits, 0

    def check(self, size: int, other_bodies: int) -> None:
        if size > self.limits.max_body_bytes:
            message = f"The body is over its limit in bytes, {self.limits.named('max_body_bytes')}."
            raise RefusedError(413, "body_too_large", message)
        if other_bodies and other_bodies + size > MAX_BUFFERED_BYTES:
            raise RefusedError(429, "overloaded", "Too many large bodies are waiting.")

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytearray]:
        self.check(int(request.headers.get("content-length", 0)), self.held_bytes)
        body = bytearray()
        try:
            async with asyncio.timeout(self.limits.timeout_seconds):
                async for chunk in request.stream():
                    self.check(len(body) + len(chunk), self.held_bytes - len(body))
                    body += chunk
                    self.held_bytes += len(chunk)
            yield body
        except TimeoutError:
            message = f"The body took longer than its limit in seconds, {self.limits.named('timeout_seconds')}."
            raise RefusedError(408, "upload_timeout", message) from None
        finally:
            self.held_bytes -= len(body)

    def parse(self, body: bytearray, items_field: str) -> dict[str, Any]:
        """Lists are measured here, before they are validated, which would cost far more."""
        try:  # NaN is not JSON, but Python writes it for a missing value. Reading it lets validation name its place.
            content = from_json(body, allow_inf_nan=True, cache_strings="keys")
        except ValueError as error:
            raise RefusedError(400, "invalid_json", f"The body is not valid JSON: {error}.") from None
        if not isinstance(content, dict):
            raise InputError(f'The body must be an object: {{"{items_field}": [...]}}.')
        for field, name in (items_field, "items"), ("candidates", "candidates"), ("labels", "labels"):
            listed = content[field] if isinstance(content.get(field), list) else []
            examples = (each.get("examples") for each in listed if name == "labels" and isinstance(each, dict))
            count = len(listed) + sum(len(texts) for texts in examples if isinstance(texts, list))
            if count > getattr(self.limits, f"max_{name}"):
                counted = "labels and examples" if name == "labels" else name
                message = f"The request has {count} {counted}, and the limit is {self.limits.named(f'max_{name}')}."
                raise RefusedError(413, f"too_many_{name}", message)
        return content


class Upload:
    """Wraps ASGI's `receive` and `send`, for a reply that may come before the whole body has."""

    def __init__(self, receive: Receive, send: Send, *, expects_continue: bool) -> None:
        self._receive, self._send, self.expects_continue, self.unread = receive, send, expects_continue, True

    async def receive(self) -> Message:
        message = await self._receive()
        self.unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if self.unread and "status" in message and self.expects_continue:
            # The client may never send this body, and its next request would be taken for it.
            message["headers"] = [*message["headers"], (b"connection", b"close")]
        elif self.unread and "status" not in message and not message.get("more_body"):
            # To close in mid-upload resets the connection, and the client would never read why it was refused.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER_SECONDS):
                    while self.unread:
                        await self.receive()
            message = {"type": "http.response.body"}
        await self._send(message)
