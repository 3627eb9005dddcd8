#include "node-agent/spans/process_context.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "node-agent/spans/process_context.pb.h"

namespace podprof::agent {
namespace {

constexpr std::string_view kSignature = "OTEL_CTX";
constexpr uint32_t kVersion = 2;
constexpr uint32_t kMaxPayloadBytes = 64 << 10;
constexpr size_t kMaxValueBytes = 256;
constexpr int kAttempts = 3;
constexpr std::array<std::string_view, 5> kServiceKeys{"service.name", "service.namespace", "service.version",
                                                       "service.instance.id", "deployment.environment.name"};

struct Header {
  std::array<char, kSignature.size()> signature;
  uint32_t version;
  uint32_t payload_bytes;
  uint64_t published_at;  // 0 while it is being changed
  uint64_t payload;

  bool operator==(const Header&) const = default;
};

// The mapping's name is [anon:OTEL_CTX], [anon_shmem:OTEL_CTX] or /memfd:OTEL_CTX.
uint64_t header_address(std::string_view maps) {
  const size_t name = maps.find(":OTEL_CTX");
  if (name == std::string_view::npos) return 0;
  const std::string_view line = maps.substr(maps.rfind('\n', name) + 1);
  uint64_t address = 0;
  std::from_chars(line.begin(), line.end(), address, 16);
  return address;
}

std::string read_payload(uint64_t address, Memory& memory) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<Header> header = memory.read<Header>(address);
    if (!header || !std::ranges::equal(header->signature, kSignature) || header->version != kVersion ||
        header->payload_bytes > kMaxPayloadBytes) {
      break;
    }
    std::string payload = memory.read_bytes(header->payload, header->payload_bytes);
    if (header->published_at != 0 && memory.read<Header>(address) == header) return payload;
  }
  return {};
}

}  // namespace

Labels read_process_context(std::string_view maps, Memory& memory) {
  const uint64_t address = header_address(maps);
  otel::ProcessContext context;
  if (address == 0 || !context.ParseFromString(read_payload(address, memory))) return {};
  Labels labels;
  for (const otel::ProcessContext::Attribute& attribute : context.resource().attributes()) {
    const std::string& value = attribute.value().text();
    // An SDK that was given no name says "unknown_service", and the pod's labels then know better.
    if (std::ranges::count(kServiceKeys, attribute.key()) > 0 && !value.empty() &&
        value.size() <= kMaxValueBytes && !value.starts_with("unknown_service")) {
      labels[attribute.key()] = value;
    }
  }
  return labels;
}

}  // namespace podprof::agent
