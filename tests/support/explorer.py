"""The explorer's HTTP API, as its page calls it."""

import contextlib
import http.client
import json
import subprocess
import urllib.parse

from support.cli import CLEAN, PODPROF


class Explorer:
    def __init__(self, url, token, network=contextlib.nullcontext):
        self.url = url
        self.address = urllib.parse.urlsplit(url).netloc
        self.token = token
        self.network = network

    def request(self, method, path, body=None, headers=None):
        with self.network(), contextlib.closing(http.client.HTTPConnection(self.address, timeout=120)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    def post(self, route, headers=None, **body):
        usual = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        return self.request("POST", f"/api/{route}", json.dumps(body), usual | (headers or {}))

    def replies(self, route, **body):
        """Each reply up to the one that has read everything."""
        while True:
            response = self.post(route, **body)
            assert response.status in (200, 202), response.body
            yield (reply := json.loads(response.body))
            if "progress" not in reply:
                return

    def __call__(self, route, **body):
        return list(self.replies(route, **body))[-1]

    def refusal(self, route, status, **body):
        while (response := self.post(route, **body)).status == 202:
            pass
        assert response.status == status, response.body
        return json.loads(response.body)["error"]

    def download(self, file_format, **body):
        while (response := self.post("export", format=file_format, **body)).status == 202:
            pass
        assert response.status == 200, response.body
        return response


@contextlib.contextmanager
def viewing(*arguments, env=None, network=contextlib.nullcontext):
    """Runs `podprof view`."""
    with network():
        process = subprocess.Popen([PODPROF, "view", *map(str, arguments)], stdout=subprocess.PIPE, text=True,
                                   env=CLEAN | (env or {}))
    with process:
        try:
            url, token = process.stdout.readline().strip().split("/#token=")
            yield Explorer(url, token, network)
        finally:
            process.terminate()
    assert process.returncode == 0


def nodes_of(reply, *columns):
    """A tree's nodes as {names from below the first node: the columns' values}."""
    nodes, path, found = reply["nodes"], [], {}
    for i, depth in enumerate(nodes["depth"]):
        path[depth:] = [reply["symbols"][nodes["symbol"][i]]["name"]]
        found[tuple(path[1:])] = tuple(nodes[column][i] for column in columns or ("total", "self"))
    return found


def cli_nodes(node, path=()):
    """The same, from the CLI's JSON."""
    found = {path: (node["total"], node["self"])}
    for child in node["children"]:
        found |= cli_nodes(child, (*path, child["name"]))
    return found


def table_of(reply):
    return {row["name"]: (row["self"], row["total"]) for row in reply["functions"]}
