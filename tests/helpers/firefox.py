"""An ordinary Firefox, driven by WebDriver BiDi, with the few methods of a Playwright page that the tests use."""

import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

# Nothing here needs a network, and Firefox would otherwise call its maker's services as it starts.
OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.connectivity-service.enabled", false);\n'


class FirefoxPage:
    def __init__(self, socket):
        self._socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def set_viewport_size(self, size):
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def evaluate(self, function):
        code, target = f"JSON.stringify(({function})())", {"context": self.context}
        return json.loads(
            self.send("script.evaluate", expression=code, target=target, awaitPromise=False)["result"]["value"]
        )


@contextmanager
def firefox_page(program, profile):
    (profile / "user.js").write_text(OFFLINE)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening on" in line).split()[-1]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield FirefoxPage(socket)
        finally:
            process.terminate()
