"""Reads OTLP profiles with OpenTelemetry's own published schema, which comes from conda-forge."""

import functools
import subprocess
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.cluster import tool
from support.pprof import Frame, Sample

PACKAGE = "opentelemetry-proto=1.45.1"
SERVICE = "opentelemetry.proto.collector.profiles.v1development"
# The package needs a newer protobuf than Debian's, so its own Python hands the descriptors over.
DESCRIBE = f"""
import sys
from google.protobuf import descriptor_pb2
from {SERVICE} import profiles_service_pb2
files = descriptor_pb2.FileDescriptorSet()
def add(file):
    for each in file.dependencies:
        add(each)
    if file.name not in [each.name for each in files.file]:
        file.CopyToProto(files.file.add())
add(profiles_service_pb2.DESCRIPTOR)
open(sys.argv[1], "wb").write(files.SerializeToString())
"""


@functools.cache
def schema():
    """The classes of the request and the response."""
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([tool("python", PACKAGE, "python=3.12"), "-I", "-c", DESCRIBE, file.name], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(file.name).read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for each in files.file:
        pool.Add(each)
    sample = pool.FindMessageTypeByName("opentelemetry.proto.profiles.v1development.Sample")
    assert sample.fields_by_name["values"].number == 4, "the schema is older than 1.10"
    factory = message_factory.MessageFactory(pool)
    names = (f"{SERVICE}.ExportProfilesService{part}" for part in ("Request", "Response"))
    return [factory.GetPrototype(pool.FindMessageTypeByName(name)) for name in names]


def plain(value):
    return getattr(value, value.WhichOneof("value"))


class Request:
    """`samples` are as in support.pprof, with the resource's attributes among their labels."""

    def __init__(self, data):
        self.wire = schema()[0].FromString(data)
        size = self.wire.ByteSize()
        self.wire.DiscardUnknownFields()
        assert self.wire.ByteSize() == size, "the message has fields that the schema lacks"
        self.tables = self.wire.dictionary
        self.text = self.tables.string_table
        for field in self.tables.DESCRIPTOR.fields:
            table = getattr(self.tables, field.name)
            entries = [each if isinstance(each, str) else each.SerializeToString() for each in table]
            assert not entries[0] and len(set(entries)) == len(entries), field.name

        self._locations = [list(self._frames(each)) for each in self.tables.location_table]
        self.samples, self.periods, self.spans = [], {}, set()
        for resource in self.wire.resource_profiles:
            shared = {each.key: plain(each.value) for each in resource.resource.attributes}
            for profile in (each for scope in resource.scope_profiles for each in scope.profiles):
                kind = self.text[profile.sample_type.type_strindex]
                self.periods[kind] = (self.text[profile.period_type.type_strindex], profile.period)
                self.spans.add((profile.time_unix_nano, profile.duration_nano))
                self.samples += [self._sample(each, kind, shared) for each in profile.samples]

    def _attributes(self, owner):
        entries = [self.tables.attribute_table[index] for index in owner.attribute_indices]
        found = {self.text[each.key_strindex]: plain(each.value) for each in entries}
        assert len(found) == len(entries)
        return found

    def _sample(self, sample, kind, shared):
        labels = shared | self._attributes(sample)
        if sample.link_index:
            link = self.tables.link_table[sample.link_index]
            labels["link"] = (link.trace_id.hex(), link.span_id.hex())
        stack = self.tables.stack_table[sample.stack_index].location_indices
        frames = [frame for index in stack for frame in self._locations[index]]
        [value] = sample.values
        return Sample(frames[::-1], {kind: value}, labels)

    def _frames(self, location):
        mapping = self.tables.mapping_table[location.mapping_index]
        for position, line in enumerate(location.lines, 1):
            function = self.tables.function_table[line.function_index]
            yield Frame(
                name=self.text[function.name_strindex],
                system_name=self.text[function.system_name_strindex],
                file=self.text[function.filename_strindex],
                line=line.line,
                column=line.column,
                binary=self.text[mapping.filename_strindex],
                build_id=self._attributes(mapping).get("process.executable.build_id.gnu", ""),
                address=location.address,
                type=self._attributes(location).get("profile.frame.type", "unknown"),
                inlined=position < len(location.lines),
            )
