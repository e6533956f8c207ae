"""Block requests from other origins in the browser, and from other users of the machine."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LocalAccessMiddleware:
    """Checks `Host` against DNS rebinding, `Origin` against cross-site requests, and the token.

    The token is a header and not a cookie, since cookies are sent to every port of a host.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._authorization = app, f"Bearer {token}".encode()
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        await (self._check_request(scope) or self._app)(scope, receive, send_with_headers)

    def _check_request(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"error": "The Host or Origin header is not this page's."}, 403)
        authorization = headers.get("authorization", "").encode()
        if scope["path"].startswith("/api/") and not secrets.compare_digest(
            authorization, self._authorization
        ):
            message = "Open the whole link that `smallclass grade` printed in the terminal."
            return JSONResponse({"error": message}, 401)
        return None
