# SPDX-License-Identifier: MIT
"""Drives headless Chromium through ChromeDriver, on loopback."""

import http.client
import json
import os
import re
import shutil

from harness import Unavailable, scaled

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
]
TAB, ENTER, ESCAPE, DOWN = "\ue004", "\ue007", "\ue00c", "\ue015"


class Browser:
    def __init__(self, spawn, profile):
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            raise Unavailable("chromium and chromedriver are not both on PATH")
        if chromium.startswith("/snap/"):
            raise Unavailable("chromium is a snap, which cannot read the test's files")
        self.driver = spawn(driver, "--port=0")
        started = None
        while not started:
            started = re.search(r"successfully on port (\d+)", self.driver.readline())
        self.port, self.session = int(started[1]), "/session"
        flags = [*FLAGS, f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        wanted = {
            "goog:chromeOptions": {"binary": chromium, "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        made = self.command("", capabilities={"alwaysMatch": wanted})
        self.session += "/" + made["sessionId"]

    def command(self, path, method="POST", **body):
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=scaled(90))
        try:
            link.request(method, self.session + path, json.dumps(body).encode())
            reply = link.getresponse()
            value = json.load(reply)["value"]
        finally:
            link.close()
        assert reply.status == 200, value
        return value

    def close(self):
        self.command("", "DELETE")

    def devtools(self, name, **params):
        return self.command("/goog/cdp/execute", cmd=name, params=params)

    def open(self, path, width=1280, height=900, scheme="light"):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1}
        self.devtools("Emulation.setDeviceMetricsOverride", mobile=False, **screen)
        colours = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=colours)
        self.command("/url", url=path.as_uri())

    def evaluate(self, expression, *args):
        return self.command("/execute/sync", script=f"return {expression}", args=args)

    def texts(self, selector):
        """Of the matching elements that are shown."""
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])]"
            ".filter(e => e.getClientRects().length).map(e => e.textContent.trim())",
            selector,
        )

    def click(self, selector):
        found = self.command("/element", using="css selector", value=selector)
        self.command(f"/element/{next(iter(found.values()))}/click")

    def press(self, keys):
        strokes = [{"type": t, "value": k} for k in keys for t in ("keyDown", "keyUp")]
        self.command("/actions", actions=[dict(type="key", id="k", actions=strokes)])

    def console(self):
        """The messages since the last call."""
        return self.command("/se/log", type="browser")
