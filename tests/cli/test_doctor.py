"""Nodes that the test cluster cannot have, from a stand-in for the API server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.cli import answer


def node(system, architecture):
    return {"metadata": {"name": f"{system}-{architecture}"},
            "status": {"conditions": [{"type": "Ready", "status": "True"}],
                       "nodeInfo": {"operatingSystem": system, "architecture": architecture}}}


class ApiServer(BaseHTTPRequestHandler):
    def do_GET(self):
        nodes = [node("linux", "amd64"), node("linux", "arm64"), node("linux", "s390x"), node("windows", "amd64")]
        body = json.dumps({"metadata": {}, "items": nodes if "/nodes" in self.path else []}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_doctor_fails_the_nodes_that_the_agent_does_not_run_on(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), ApiServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "config").write_text(json.dumps({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "k"}}],
            "clusters": [{"name": "k", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}]}))
        checks = answer("doctor", "--no-capture", "--kubeconfig", tmp_path / "config", status=1)["checks"]
        server.shutdown()
    assert {check["check"]: check["result"] for check in checks if check["check"].startswith("node/")} == {
        "node/linux-amd64": "untested", "node/linux-arm64": "untested", "node/linux-s390x": "failed",
        "node/windows-amd64": "failed"}
