"""Send one case to a served arm, and time the exchange."""

import json
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

LOOPBACK = "127.0.0.1"
FINISH_REASON_HEADER = "X-Finish-Reason"
TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Exchange:
    """What came back, unparsed. A transfer that did not complete has no status."""

    status: int | None
    finish_reason: str | None
    latency_ms: float
    response: str


def request_decision(port: int, case_id: str, text: str) -> Exchange:
    """Time from opening the connection to the body's last byte. There is no retry."""
    payload = json.dumps({"case_id": case_id, "text": text}).encode("utf-8")
    with closing(HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_SECONDS)) as connection:
        started_ns = time.perf_counter_ns()
        try:
            connection.request("POST", "/decide", payload, {"Content-Type": "application/json"})
            response = connection.getresponse()
            body = response.read()
        except (OSError, HTTPException):
            return Exchange(None, None, milliseconds_since(started_ns), "")
        latency_ms = milliseconds_since(started_ns)
    return Exchange(
        response.status, response.getheader(FINISH_REASON_HEADER), latency_ms, body.decode("utf-8")
    )


def milliseconds_since(started_ns: int) -> float:
    return round((time.perf_counter_ns() - started_ns) / 1e6, 3)
