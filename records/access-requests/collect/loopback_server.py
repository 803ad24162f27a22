"""Serve one arm over HTTP on loopback, one request at a time."""

import json
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from arms import Arm
from timed_client import FINISH_REASON_HEADER, LOOPBACK


@contextmanager
def serving(arm: Arm) -> Iterator[int]:
    """Serve the arm for the length of the block, and yield the port that the system chose."""

    class DecisionHandler(BaseHTTPRequestHandler):
        # Otherwise a delayed acknowledgement between headers and body could be timed as the model's work.
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                reply = arm.answer(request["case_id"], request["text"])
            except Exception:
                # A model's failure is that case's result, and must not end the run.
                traceback.print_exc()
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
                return
            body = reply.body.encode("utf-8")
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header(FINISH_REASON_HEADER, reply.finish_reason)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Stay silent, because logging would fall inside the timed interval."""

    with HTTPServer((LOOPBACK, 0), DecisionHandler) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()
