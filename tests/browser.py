"""Headless Chromium for tests and benchmarks, driven through its DevTools pipe, so that it opens no port.

with Browser(find_chromium()) as browser:
    page = browser.open("file:///tmp/report.html")
    assert page.evaluate("document.title")
"""

import base64
import contextlib
import functools
import http.server
import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--hide-scrollbars",
)

Message = dict[str, Any]


class BrowserError(Exception):
    pass


def find_chromium() -> str:
    """The first of the usual names that is installed, or else the one to install."""
    return next((name for name in PROGRAMS if shutil.which(name)), PROGRAMS[0])


@functools.cache
def own_socket() -> socket.socket:
    """Where `serve` listens. A browser can reach nothing else, as pages such as Perfetto's try other local ports."""
    return socket.create_server(("127.0.0.1", 0))


def own_address() -> str:
    return f"127.0.0.1:{own_socket().getsockname()[1]}"


class Page:
    """One tab. `errors` and `requests` collect console errors, uncaught exceptions and every URL asked for."""

    def __init__(self, browser: "Browser", context: str, session: str) -> None:
        self.browser, self.context, self.session = browser, context, session
        self.errors: list[str] = []
        self.requests: list[str] = []
        self.is_loaded = False

    def send(self, method: str, **parameters: Any) -> Message:
        return self.browser.send(method, self.session, **parameters)

    def notice(self, method: str, event: Message) -> None:
        if method == "Page.loadEventFired":
            self.is_loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(event["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.errors.append(describe_exception(event["exceptionDetails"]))
        elif method == "Runtime.consoleAPICalled" and event["type"] in ("error", "assert"):
            self.errors.append(" ".join(str(part.get("value", part.get("description"))) for part in event["args"]))
        elif method == "Log.entryAdded" and event["entry"]["level"] == "error":
            self.errors.append(event["entry"]["text"])

    def go(self, url: str) -> None:
        """Returns once the page's load event has fired."""
        self.is_loaded = False
        if error := self.send("Page.navigate", url=url).get("errorText"):
            raise BrowserError(f"{url}: {error}")
        while not self.is_loaded:
            self.browser.receive()

    def evaluate(self, expression: str) -> Any:
        """The value of a JavaScript expression, as JSON would carry it. A promise is awaited."""
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise BrowserError(describe_exception(reply["exceptionDetails"]))
        return reply["result"].get("value")

    def wait_for(self, expression: str, seconds: float = 120) -> Any:
        deadline = time.monotonic() + seconds
        while not (value := self.evaluate(expression)):
            if time.monotonic() > deadline:
                raise BrowserError(f"still false after {seconds} s: {expression}; errors: {self.errors}")
            time.sleep(0.02)
        return value

    def settle(self) -> None:
        """Returns once whatever was waiting for the next frame has been drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector: str) -> list[str]:
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return [text.replace("\xa0", " ") for text in self.evaluate(f"Array.from({found}, node => node.textContent)")]

    def box(self, selector: str) -> dict[str, float]:
        """Scrolls an element into view, and gives its x, y, width and height in the window."""
        node = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{node}.scrollIntoView({{block: 'center', behavior: 'instant'}})")
        return dict(self.evaluate(f"{node}.getBoundingClientRect().toJSON()"))

    def mouse(self, action: str, x: float, y: float, **more: Any) -> None:
        """`action` is Moved, Pressed, Released or Wheel."""
        self.send("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **more)
        self.settle()

    def click_at(self, x: float, y: float) -> None:
        for action in ("Pressed", "Released"):
            self.mouse(action, x, y, button="left", clickCount=1)

    def click(self, selector: str) -> None:
        box = self.box(selector)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, key: str) -> None:
        """A character, or the name of a key such as ArrowLeft."""
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
        self.send("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.settle()

    def type(self, selector: str, text: str) -> None:
        self.click(selector)
        self.send("Input.insertText", text=text)
        self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))

    def resize(self, width: int, height: int) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def close(self) -> None:
        self.browser.send("Target.disposeBrowserContext", browserContextId=self.context)
        del self.browser.pages[self.session]


def describe_exception(details: Message) -> str:
    return str(details.get("exception", {}).get("description", details["text"]))


class Browser:
    def __init__(self, program: str | Path, patience_seconds: float = 300) -> None:
        self.patience_seconds = patience_seconds
        self.pages: dict[str, Page] = {}
        self.profile = tempfile.TemporaryDirectory(prefix="kerntime-browser-", ignore_cleanup_errors=True)
        self.unread = bytearray()
        self.last_id = 0
        reachable = f"--host-resolver-rules=MAP {own_address()} {own_address()}, MAP * ~NOTFOUND"
        flags = [*FLAGS, reachable, f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium has no sandbox for root, as in a CI container
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin, self.process.stdout

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(BrowserError, OSError):
            self.send("Browser.close")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=20)
        self.process.kill()
        self.profile.cleanup()

    def receive(self) -> Message:
        while (end := self.unread.find(0)) < 0:
            if not select.select([self.answers], [], [], self.patience_seconds)[0]:
                raise BrowserError(f"Chromium said nothing for {self.patience_seconds} s")
            if not (more := os.read(self.answers.fileno(), 1 << 20)):
                raise BrowserError("Chromium has exited")
            self.unread += more
        message: Message = json.loads(self.unread[:end])
        del self.unread[: end + 1]
        if "method" in message and (page := self.pages.get(message.get("sessionId", ""))):
            page.notice(message["method"], message["params"])
        return message

    def send(self, method: str, session: str | None = None, /, **parameters: Any) -> Message:
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters}
        self.commands.write(json.dumps({**command, "sessionId": session} if session else command).encode() + b"\0")
        self.commands.flush()
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise BrowserError(f"{method}: {reply['error']['message']}")
        return dict(reply["result"])

    def open(self, url: str | None = None, width: int = 1280, height: int = 800, theme: str = "light") -> Page:
        """A new tab that shares no cache or storage with any other."""
        context = self.send("Target.createBrowserContext")["browserContextId"]
        target = self.send("Target.createTarget", url="about:blank", browserContextId=context)["targetId"]
        session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        page = self.pages[session] = Page(self, context, session)
        for domain in ("Page", "Runtime", "Log", "Network"):
            page.send(f"{domain}.enable")
        page.resize(width, height)
        page.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        if url:
            page.go(url)
        return page


@contextlib.contextmanager
def serve(folder: Path, files: dict[str, Path] | None = None) -> Iterator[str]:
    """Serves one folder at a time on loopback, with further files at paths such as "/trace". Yields its address."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str((files or {}).get(path) or super().translate_path(path))

        def log_message(self, *_: Any) -> None:
            pass

    handler = functools.partial(Handler, directory=str(folder))
    with http.server.ThreadingHTTPServer(own_socket().getsockname(), handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = own_socket().dup()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{own_address()}"
        finally:
            server.shutdown()
