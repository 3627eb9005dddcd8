"""export --format otlp, read with OpenTelemetry's own schema."""

from collections import Counter

from support import otlp
from support.cli import podprof
from support.pprof import Profile, schema

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def export(source, tmp_path, *flags):
    podprof("export", source, *flags, "--format", "otlp", "-o", tmp_path / "profile")
    return otlp.Request((tmp_path / "profile").read_bytes())


def sums(samples, kind):
    found = Counter()
    for sample in samples:
        frames = [(each.name, each.file, each.line, each.binary) for each in sample.frames]
        labels = sorted((key, str(value)) for key, value in sample.labels.items())
        found[*frames, *labels] += sample.values.get(kind, 0)
    return +found


def test_every_type_keeps_its_stacks_labels_and_values(mixed, tmp_path):
    request, artifact = export(mixed, tmp_path), Profile(mixed.read_bytes())
    assert request.periods == {
        "samples": ("cpu", artifact.wire.period),
        "off_cpu": ("", 0),
        "alloc_objects": ("space", 1),
        "alloc_space": ("space", 1),
    }
    assert request.spans == {(artifact.wire.time_nanos, artifact.wire.duration_nanos)}
    for kind in request.periods:
        assert sums(request.samples, kind) == sums(artifact.samples, kind) != {}
    frames = {frame for sample in request.samples for frame in sample.frames}
    assert {"native", "kernel"} <= {frame.type for frame in frames}
    assert all(frame.build_id for frame in frames if frame.binary.endswith("libc.so.6"))
    assert all(isinstance(sample.labels["thread.id"], int) for sample in request.samples)


def test_span_labels_become_links_and_broken_text_stays_readable(tmp_path):
    texts = ["", "cpu", "nanoseconds", "trace_id", TRACE, "span_id", SPAN, "not hex"]
    wire = schema().Profile(string_table=[*map(str.encode, texts), b"caf\xc3"], sample_type=[{"type": 1, "unit": 2}])
    wire.function.add(id=1, name=8)
    wire.location.add(id=1, line=[{"function_id": 1}])
    for value, labels in enumerate([{3: 4, 5: 6}, {5: 6}, {3: 7, 5: 6}], 1):
        wire.sample.add(location_id=[1], value=[value], label=[{"key": k, "str": v} for k, v in labels.items()])
    (tmp_path / "spans.pprof").write_bytes(wire.SerializeToString())

    samples = export(tmp_path / "spans.pprof", tmp_path).samples
    assert {each.values["cpu"]: each.labels for each in samples} == {
        1: {"link": (TRACE, SPAN)},
        2: {"span_id": SPAN},
        3: {"trace_id": "not hex", "span_id": SPAN},
    }
    assert all(each.names[0].startswith("caf") for each in samples)
