"""The life of a result on a second S3 server, SeaweedFS, which podprof's pods reach through a real HTTP proxy."""

import contextlib
import json
import re
import socket
import subprocess

import boto3
import botocore.config
import pytest

from support.cli import PODPROF
from support.cluster import HOST_ADDRESS, tool, wait_until
from support.minio import KEYS, PORT as MINIO_PORT
from support.pprof import Profile
from support.sessions import Session, busy_pod, labelled, run_pods, total

S3_PORT, PROXY_PORT = 8334, 3128
ENDPOINT = f"https://{HOST_ADDRESS}:{S3_PORT}"
BUCKET = "locked"


@contextlib.contextmanager
def serving(cluster, log, port, *command):
    def listens():
        with cluster.network(), socket.socket() as probe:
            return probe.connect_ex((HOST_ADDRESS, port)) == 0

    with open(log, "w") as output, subprocess.Popen(cluster.command(*command), stdout=output, stderr=output) as server:
        try:
            wait_until(listens, f"{command[0]} to listen")
            yield
        finally:
            server.kill()


@pytest.fixture
def seaweed(cluster, tmp_path):
    """A client of it. Its bucket has Object Lock, and so versions."""
    keys = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
    user = {"name": "podprof", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    (tmp_path / "data").mkdir()
    flags = [f"-dir={tmp_path}/data", f"-ip={HOST_ADDRESS}", "-master.volumeSizeLimitMB=16", "-volume.port=8340",
             "-volume.minFreeSpace=1MiB", "-volume.max=20", "-master.telemetry=false", "-s3", f"-s3.port={S3_PORT}",
             f"-s3.config={tmp_path}/s3.json", "-s3.port.iceberg=0", f"-s3.localSocket={tmp_path}/s3.sock",
             f"-s3.cert.file={cluster.folder}/api.crt", f"-s3.key.file={cluster.folder}/api.key"]
    with serving(cluster, cluster.folder / "seaweedfs.log", S3_PORT, tool("weed", "seaweedfs"), "server", *flags):
        with cluster.network():
            client = boto3.client("s3", endpoint_url=ENDPOINT, region_name="us-east-1",
                                  verify=str(cluster.folder / "ca.crt"), config=botocore.config.Config(proxies={}),
                                  **{name.lower(): value for name, value in KEYS.items()})
            client.create_bucket(Bucket=BUCKET, ObjectLockEnabledForBucket=True)
            rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
            client.put_object_lock_configuration(
                Bucket=BUCKET, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule})
        yield client


@pytest.fixture
def proxy_log(cluster, tmp_path):
    (tmp_path / "proxy.conf").write_text(f"Listen {HOST_ADDRESS}\nPort {PROXY_PORT}\nBasicAuth podprof pass\n")
    with serving(cluster, tmp_path / "proxy.log", PROXY_PORT, "tinyproxy", "-d", "-c", tmp_path / "proxy.conf"):
        yield tmp_path / "proxy.log"


def test_results_are_stored_read_and_deleted(cluster, installation, namespace, seaweed, proxy_log, tmp_path):
    authority = (cluster.folder / "ca.crt").read_text()
    store = {"s3": {"endpoint": ENDPOINT, "bucket": BUCKET, "caBundle": authority, "credentialsSecret": "minio"}}
    proxied = {"env": [{"name": "HTTPS_PROXY", "value": f"http://podprof:pass@{HOST_ADDRESS}:{PROXY_PORT}"}]}
    installation.upgrade(stores={"seaweed": store}, operator=proxied, agent=proxied)
    run_pods(namespace, busy_pod("web", "node1"))
    session = Session(namespace, "web", labelled("web"), duration="2s", window="1s", output={"store": "seaweed"})
    status = session.finished()

    def stored():
        with cluster.network():
            keys = [each["Key"] for each in seaweed.list_objects_v2(Bucket=BUCKET).get("Contents", [])]
            return [Profile(seaweed.get_object(Bucket=BUCKET, Key=key)["Body"].read()) for key in keys]

    assert total(stored()) == status["samples"] > 0

    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text("[team]\n" + "".join(f"{k.lower()} = {v}\n" for k, v in KEYS.items()))
    (tmp_path / ".aws/config").write_text(
        f"[profile team]\nendpoint_url = {ENDPOINT}\nca_bundle = {cluster.folder}/ca.crt\n")
    for source in ("session/web", f"s3://{BUCKET}/{namespace.name}"):
        top = [PODPROF, "top", source, f"--namespace={namespace.name}", "--type=samples", "--output=json"]
        read = cluster.run("env", "-i", f"HOME={tmp_path}", f"KUBECONFIG={cluster.kubeconfig}", "AWS_PROFILE=team",
                           *top)
        assert json.loads(read.stdout)["total"] == status["samples"]

    uploads = proxy_log.read_text().count(f"CONNECT {HOST_ADDRESS}:{S3_PORT}")
    session.delete()
    wait_until(lambda: not installation.leftovers(session), "the operator to delete the objects")
    assert not stored()
    requests = proxy_log.read_text()
    assert requests.count(f"CONNECT {HOST_ADDRESS}:{S3_PORT}") > uploads > 0
    # The operator may still be trying to delete what other tests left in MinIO.
    reached = set(re.findall(r"\): CONNECT (\S+)", requests)) - {f"{HOST_ADDRESS}:{MINIO_PORT}"}
    assert reached == {f"{HOST_ADDRESS}:{S3_PORT}"}, "the API server too"
