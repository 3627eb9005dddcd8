#include "tests/fuzz/parsers.h"

#include "common/profile/pprof.h"
#include "explorer/formats/foreign.h"
#include "node-agent/processes/address_space.h"
#include "node-agent/runtimes/dotnet/method_name.h"
#include "node-agent/runtimes/dotnet/pe_image.h"
#include "node-agent/runtimes/dotnet/source_lines.h"
#include "node-agent/runtimes/hotspot/heap_counters.h"
#include "node-agent/runtimes/ruby/line_index.h"
#include "node-agent/runtimes/v8/source_map.h"
#include "node-agent/symbols/demangle.h"
#include "node-agent/symbols/perf_map.h"
#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/dwarf_expression.h"
#include "node-agent/unwind/frame_program.h"

namespace podprof::testing {
namespace {

using agent::Bytes;

// Every word can be read, and is an address in the code, so that walks go on.
class EndlessStack final : public agent::Memory {
 public:
  explicit EndlessStack(uint64_t code) : code_(code) {}
  bool read_into(uint64_t address, std::span<char> out) override {
    const uint64_t word = code_ + address % 251;
    std::memcpy(out.data(), &word, std::min(out.size(), sizeof(word)));
    return true;
  }

 private:
  uint64_t code_;
};

// The layout, symbols, call frame information, code, DWARF and Go's table.
size_t parse_elf(Bytes image) {
  constexpr uint64_t kAddresses = 24;
  const auto binary =
      std::make_shared<agent::Binary>(agent::MappedFile(), image, "/app", agent::DebugSearch{});
  std::vector<uint64_t> addresses;
  for (const agent::Segment& segment : binary->elf().segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0 || !addresses.empty()) continue;
    agent::AddressSpace space;
    space.map({.start = 0, .end = UINT64_MAX, .binary = binary});
    EndlessStack stack(segment.offset);
    agent::Backtrace trace;
    for (uint64_t i = 0; i < kAddresses; ++i) {
      const uint64_t offset = segment.bytes.size() * i / kAddresses;
      addresses.push_back(segment.address + offset);
      for (const auto* architecture : {&agent::x86_64_architecture(), &agent::arm64_architecture()})
        architecture->rule_from_code(binary->elf(), addresses.back(), i % 2 == 0);
      agent::Registers registers{};
      registers[agent::kPc] = segment.offset + offset;
      agent::unwind({registers, {.stack_high = 64, .parked_pc = i, .system_sp = i}}, stack, space, trace);
    }
  }
  std::ranges::sort(addresses);
  size_t named = 0;
  binary->name(addresses, [&](const agent::FrameName& frame) {
    for (const agent::SourceLine& line : frame.lines)
      named += frame.named && !(std::string(line.file) += line.function).empty() ? 1 : 0;
  });
  return named;
}

size_t parse_frame_program(Bytes instructions) {
  const agent::FrameDescription function{.size = 100,
                                         .code_alignment = 1,
                                         .data_alignment = -8,
                                         .return_address_register = agent::kPc,
                                         .instructions = instructions};
  return agent::rule_from_description(function, 99, agent::x86_64_architecture()).recoveries.size() +
         agent::rule_from_description(function, 99, agent::arm64_architecture()).recoveries.size();
}

size_t parse_maps(Bytes text) {
  agent::AddressSpace space;
  for (agent::CodeMapping& mapping : agent::parse_maps(text)) space.map(std::move(mapping));
  return space.mappings().size();
}

size_t parse_perf_map(Bytes text) {
  size_t named = 0;
  agent::name_from_perf_map(text, std::array<uint64_t, 3>{0, 0x1004, UINT64_MAX},
                            [&](const agent::FrameName& frame) { named += frame.named ? 1 : 0; });
  return named;
}

size_t parse_source_map(Bytes text) {
  const std::optional<agent::v8::SourceMap> map = agent::v8::SourceMap::parse(text, "/app/dist/main.js");
  size_t found = 0;
  for (int32_t line = 0; map && line < 4; ++line) found += map->find(line, line).has_value() ? 1 : 0;
  return found;
}

// Its metadata serves as its own PDB, which has the same format.
size_t parse_assembly(Bytes file) {
  namespace dotnet = agent::dotnet;
  agent::CopiedMemory memory;
  memory.add(0, file);
  const dotnet::PeImage image(memory, 0, false);
  const std::optional<dotnet::Metadata> metadata = dotnet::Metadata::at(memory, image.metadata_root());
  if (!metadata || metadata->pdb_id() != image.pdb_id()) return 0;
  size_t found = 0;
  for (uint32_t method = 1; method < 4; ++method) {
    const std::string name = dotnet::method_name(*metadata, (method + 1) / 2, method);
    const dotnet::SourcePlace place = dotnet::place_in(*metadata, method, 100);
    found += !name.empty() && !place.file.empty() ? 1 : 0;
  }
  return found;
}

size_t parse_jit_bounds(Bytes record) {
  agent::CopiedMemory memory;
  memory.add(0, record);
  size_t found = 0;
  for (const int version : {8, 10}) found += agent::dotnet::il_offset_at(memory, 0, version, 100) ? 1 : 0;
  return found;
}

size_t parse_ruby_lines(Bytes index) {
  size_t entries = 0;
  for (const uint32_t position : {0U, 53U, 54U, 200U, 2000U, UINT32_MAX})
    entries += agent::ruby::entries_until(index, position);
  return entries;
}

// What is accepted can be written again.
size_t written(const Result<profile::Profile>& decoded) {
  return decoded ? profile::encode_pprof(*decoded).size() : 0;
}

}  // namespace

size_t parse(std::string_view input) {
  const Bytes bytes = agent::from(input, 1);
  EndlessStack stack(0);
  // clang-format off
  switch (agent::read_at<uint8_t>(input, 0) % kParsers) {
    case kElf: return parse_elf(bytes);
    case kFrameProgram: return parse_frame_program(bytes);
    case kExpression: return agent::evaluate_expression(bytes, {}, stack, 1, agent::host_architecture()) ? 1 : 0;
    case kMaps: return parse_maps(bytes);
    case kPerfMap: return parse_perf_map(bytes);
    case kPprof: return written(profile::decode_pprof(bytes, 1 << 20));
    case kJfr: return written(formats::read_jfr(bytes));
    case kJsonProfile: return written(formats::read_json_profile(bytes));
    case kPerfScript: return formats::is_perf_script(bytes) ? written(formats::read_perf_script(bytes)) : 0;
    case kSourceMap: return parse_source_map(bytes);
    case kJvmCounters: return agent::hotspot::parse_heap_counters(bytes) ? 1 : 0;
    case kDotnetAssembly: return parse_assembly(bytes);
    case kDotnetBounds: return parse_jit_bounds(bytes);
    case kRubyLines: return parse_ruby_lines(bytes);
    default: return agent::demangle(bytes) != bytes ? 1 : 0;
  }
  // clang-format on
}

}  // namespace podprof::testing
