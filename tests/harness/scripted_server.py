"""A server on loopback that answers with whatever bytes a test gives it, HTTP or not."""

import contextlib
import socketserver
import threading

from harness.program import PATIENCE_S

STALL = object()  # in an answer: say no more, and keep the connection


def head(content_type="application/json", status="200 OK", length=None, more=""):
    size = "" if length is None else f"Content-Length: {length}\r\n"
    lines = f"Content-Type: {content_type}\r\nConnection: close\r\n{size}{more}"
    return f"HTTP/1.1 {status}\r\n{lines}\r\n".encode()


def whole(body, **options):
    return [head(length=len(body), **options), body]


class ScriptedServer(socketserver.ThreadingTCPServer):
    """`answer(request)` yields the pieces to send. `requests` holds each as text, with its body."""

    daemon_threads = True

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.requests = answer, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError), request.makefile("rb") as incoming:
            text, length = "", 0
            while (line := incoming.readline().decode("latin-1")).strip():
                text += line
                if line.lower().startswith("content-length:"):
                    length = int(line.split(":")[1])
            if not text:
                return
            self.requests.append(f"{text}\r\n{incoming.read(length).decode()}")
            for piece in self.answer(self.requests[-1]):
                if piece is STALL:
                    self.closing.wait(2 * PATIENCE_S)
                else:
                    request.sendall(piece)

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()
