"""Asks the live view for all that an open page does, as fast as it answers, without a browser."""

import json
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from .measure import BenchError

STATE_INTERVAL_S = 0.25


def watch(link: str) -> int:
    """Returns, when the run has ended, how many frames were drawn."""
    address = urlsplit(link)
    connection = HTTPConnection(address.netloc, timeout=10)

    def get(request: str) -> bytes:
        connection.request("GET", address.path + request)
        response = connection.getresponse()
        body = response.read()
        if response.status >= 300:
            raise BenchError(f"the view answered {request} with {response.status}: {body!r}")
        return body

    drawn, stamp, next_state = 0, "", 0.0
    while True:
        if time.monotonic() >= next_state:
            next_state = time.monotonic() + STATE_INTERVAL_S
            if json.loads(get("state?span=all"))["phase"] != "running":
                return drawn
        if body := get(f"frame?after={stamp}&mask=true&outlines=true"):
            stamp = json.loads(body[4 : 4 + int.from_bytes(body[:4], "little")])["stamp"]
            drawn += 1
