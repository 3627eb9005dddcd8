"""Stands between podprof and the real API server, to cause the faults that a server cannot be asked for."""

import base64
import contextlib
import http.client
import http.server
import json
import ssl
import threading

from support.cluster import HOST_ADDRESS

PORT = 6444
EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "reason": "Expired", "code": 410, "message": "too old"}}


def pod_of(token):
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return claims["kubernetes.io"]["pod"]["name"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def send_chunk(self, data):
        with self.writing:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers["Authorization"].removeprefix("Bearer ")
        if self.token in proxy.revoked:
            return self.answer(401, b"{}")
        if proxy.throttles(self):
            return self.answer(429, b"{}", [("Retry-After", "1")])
        proxy.seen.append((self.token, self.command, self.path))
        with contextlib.closing(http.client.HTTPSConnection(HOST_ADDRESS, 6443, context=proxy.trust)) as upstream:
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            if "watch=true" in self.path and response.status == 200:
                return self.relay_watch(response)
            return self.answer(response.status, response.read())

    def relay_watch(self, response):
        self.writing = threading.Lock()
        self.silent = False
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.server.watches.add(self)
        try:
            for line in response:
                if not self.silent:
                    self.send_chunk(line)
            if self.silent:
                self.rfile.read()  # until the client gives up
            self.send_chunk(b"")
        finally:
            self.server.watches.discard(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


class ApiProxy(http.server.ThreadingHTTPServer):
    ENVIRONMENT = [
        {"name": "KUBERNETES_SERVICE_HOST", "value": HOST_ADDRESS},
        {"name": "KUBERNETES_SERVICE_PORT", "value": str(PORT)},
    ]
    request_queue_size = 64

    def __init__(self, cluster):
        self.seen = []  # (token, method, path) of what was passed on
        self.revoked = set()
        self.throttles = lambda request: False
        self.watches = set()
        self.trust = ssl.create_default_context(cafile=cluster.folder / "ca.crt")
        identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.load_cert_chain(cluster.folder / "api.crt", cluster.folder / "api.key")
        with cluster.network():
            super().__init__((HOST_ADDRESS, PORT), Handler)
            self.socket = identity.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
            threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_bind(self):
        http.server.socketserver.TCPServer.server_bind(self)  # without asking DNS for our own name

    def handle_error(self, *_):
        """Connections break here all the time, on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def silence_watches(self):
        """The open watches deliver nothing more and never end. Returns them."""
        watches = list(self.watches)
        for watch in watches:
            watch.silent = True
        return watches

    def expire_watches(self):
        for watch in list(self.watches):
            with contextlib.suppress(OSError, ValueError):
                watch.send_chunk(json.dumps(EXPIRED).encode() + b"\n")
