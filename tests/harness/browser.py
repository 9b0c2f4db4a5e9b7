"""Headless Chromium, driven over its DevTools pipe. It can reach files and 127.0.0.1, and no name.

with contextlib.closing(Browser(folder)) as browser:
    browser.open(url, width=390, dark=True)
    assert browser("document.title") == "..."
"""

import base64
import json
import os
import select
import signal
import subprocess

from harness.program import wait_for

# A first start on a busy machine builds font caches.
PATIENCE_S = 120

FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it needs privileges that containers lack, and the pages are ours
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-pings",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--password-store=basic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Browser:
    """One tab. `folder` takes all that the browser writes. `events` are those since open()."""

    def __init__(self, folder):
        its_input, self._commands = os.pipe()
        self._answers, its_output = os.pipe()
        self._pending, self._calls, self._session, self.events = b"", 0, None, []
        self._log = folder / "browser.log"
        # It wants the pipes as descriptors 3 and 4.
        script = 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2'
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(
                [
                    "sh",
                    "-c",
                    script,
                    "sh",
                    *FLAGS,
                    f"--user-data-dir={folder}/profile",
                    "about:blank",
                ],
                env={"PATH": os.environ["PATH"], "HOME": str(folder)},
                stdin=its_input,
                stdout=its_output,
                stderr=log,
                start_new_session=True,
            )
        os.close(its_input)
        os.close(its_output)
        try:
            target = self.send("Target.createTarget", url="about:blank")
            self._session = self.send("Target.attachToTarget", flatten=True, **target)["sessionId"]
            for domain in ("Page", "Runtime", "Network", "Log"):
                self.send(f"{domain}.enable")
        except BaseException:
            self.close()
            raise

    def send(self, method, **params):
        """Any command of the DevTools protocol; returns its result."""
        answer = self._wait(self._post(method, params))
        assert "error" not in answer, f"{method}: {answer['error']}"
        return answer["result"]

    def open(self, url, width=1100, height=800, dark=False, media="screen"):
        """Returns once the page has loaded. A width under 500 is a phone's."""
        phone = width < 500
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1 + phone,
            mobile=phone,
        )
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.send("Emulation.setEmulatedMedia", media=media, features=[scheme])
        self.events = []
        started = self.send("Page.navigate", url=url)
        assert "errorText" not in started, started
        self.until(f"location.href == {json.dumps(url)} && document.readyState == 'complete'")

    def __call__(self, expression):
        """The value of a JavaScript expression, or of its promise."""
        answer = self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def until(self, expression):
        return wait_for(lambda: self(expression), expression)

    def texts(self, selector):
        return self(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def seen(self, method):
        self("0")  # which collects the events that came before it
        return [event["params"] for event in self.events if event["method"] == method]

    def requests(self):
        """The addresses that the page has asked for, but for data: ones."""
        urls = (each["request"]["url"] for each in self.seen("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]

    def troubles(self):
        """Dialogs, uncaught exceptions, and errors in the console, such as a policy's refusals."""
        return [
            *self.seen("Page.javascriptDialogOpening"),
            *self.seen("Runtime.exceptionThrown"),
            *(each for each in self.seen("Runtime.consoleAPICalled") if each["type"] == "error"),
            *(each for each in self.seen("Log.entryAdded") if each["entry"]["level"] == "error"),
        ]

    def pdf(self):
        return base64.b64decode(self.send("Page.printToPDF")["data"])

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._commands)
        os.close(self._answers)

    def _post(self, method, params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params}
        message |= {"sessionId": self._session} if self._session else {}
        with open(self._commands, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(message).encode() + b"\0")
        return self._calls

    def _wait(self, call):
        while (message := self._receive()).get("id") != call:
            if "method" in message:
                self.events.append(message)
            if message.get("method") == "Page.javascriptDialogOpening":
                self._post("Page.handleJavaScriptDialog", {"accept": False})
        return message

    def _receive(self):
        while b"\0" not in self._pending:
            ready = select.select([self._answers], [], [], PATIENCE_S)[0]
            chunk = os.read(self._answers, 1 << 20) if ready else b""
            assert chunk, f"the browser did not answer:\n{self._log.read_text(errors='replace')}"
            self._pending += chunk
        message, self._pending = self._pending.split(b"\0", 1)
        return json.loads(message)
