"""Hours of one-minute windows from many nodes, made from real captures."""

import gzip
import io
import tarfile
import time
import zlib

from support.pprof import schema

MINUTE = 60 * 10**9


def relabelled(artifact, labels):
    """As a message, stretched to a minute and with more labels. Their values end its string table."""
    wire = schema().Profile.FromString(gzip.decompress(artifact))
    first = len(wire.string_table)
    wire.string_table.extend(text.encode() for text in [*labels, *labels.values()])
    checksum = 0
    for sample in wire.sample:
        kept = [(each.key, each.str) for each in sample.label if wire.string_table[each.key].decode() not in labels]
        del sample.label[:]
        for key, value in kept + [(first + n, first + len(labels) + n) for n in range(len(labels))]:
            sample.label.add(key=key, str=value)
        checksum = zlib.crc32(sample.SerializeToString(), checksum)
    wire.podprof.sample_checksum = checksum
    wire.podprof.timeline.tick_nanos = wire.podprof.timeline.tick_nanos * MINUTE // wire.duration_nanos
    wire.duration_nanos = MINUTE
    wire.ClearField("time_nanos")
    return wire


def labels_of(service, node):
    pod = f"{service}-{node}"
    return {
        "service.name": service, "service.version": "1.0", "service.instance.id": f"{pod}.main", "k8s.pod.name": pod,
        "k8s.pod.uid": f"{pod:0>36}", "k8s.container.name": "main", "k8s.deployment.name": service,
        "k8s.replicaset.name": f"{service}-1", "container.image.name": service,
        "k8s.node.name": node, "host.name": node,
    }


class History:
    def __init__(self, artifacts, service, nodes):
        self.nodes = [f"old{n}" for n in range(nodes)]
        self._count = len(artifacts)
        self._begun = {}
        for index, artifact in enumerate(artifacts):
            wire = relabelled(artifact, labels_of(service, ""))
            for node in self.nodes:
                values = [value.encode() for value in labels_of(service, node).values()]
                wire.string_table[-len(values):] = values
                packer = zlib.compressobj(wbits=31)
                head = packer.compress(wire.SerializeToString()) + packer.flush(zlib.Z_SYNC_FLUSH)
                self._begun[node, index] = head, packer

    def capture_at(self, node, minute):
        """Which of the captures stands for this minute since the epoch."""
        return (self.nodes.index(node) + minute) % self._count

    def window(self, node, minute):
        # A field may come last in a message, so the rest is compressed only once.
        head, packer = self._begun[node, self.capture_at(node, minute)]
        packer = packer.copy()
        return head + packer.compress(schema().Profile(time_nanos=minute * MINUTE).SerializeToString()) + packer.flush()

    def store(self, minio, folder, minutes):
        """Under a run's folder. MinIO unpacks an archive much sooner than it takes the objects one by one."""
        for start in range(0, len(minutes), 60):
            archive = io.BytesIO()
            with tarfile.open(fileobj=archive, mode="w") as tar:
                for minute in minutes[start:start + 60]:
                    hour = time.strftime("%Y-%m-%dT%H", time.gmtime(minute * 60))
                    for node in self.nodes:
                        entry = tarfile.TarInfo(f"{folder}/{hour}/{node}-{minute * 60_000}-1.pb.gz")
                        data = self.window(node, minute)
                        entry.size, entry.mtime = len(data), int(time.time())
                        tar.addfile(entry, io.BytesIO(data))
            minio.put("history.tar", archive.getvalue(), Metadata={"snowball-auto-extract": "true"})
