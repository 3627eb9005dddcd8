"""What the soak and the stress tests run on."""

import contextlib
import tempfile
from pathlib import Path

from support.chart import Installation
from support.cluster import IMAGE, WORKLOADS_IMAGE, Cluster
from support.minio import KEYS, Minio


@contextlib.contextmanager
def installed():
    """podprof on a new cluster of one node, and the MinIO that is its store `minio`."""
    with Cluster.started(nodes=1) as cluster, tempfile.TemporaryDirectory() as folder:
        cluster.load(IMAGE)
        cluster.load(WORKLOADS_IMAGE)
        minio = Minio(cluster, Path(folder))
        minio.start()
        try:
            podprof = Installation(cluster, {"stores": {"minio": minio.settings()}, "explorer": {"enabled": False}})
            podprof.upgrade()
            podprof.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "minio"}, "stringData": KEYS})
            yield podprof, minio
        finally:
            minio.stop()
