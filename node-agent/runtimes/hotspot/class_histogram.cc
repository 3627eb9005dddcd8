#include "node-agent/runtimes/hotspot/class_histogram.h"

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <cmath>

#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/runtimes/hotspot/heap_spaces.h"
#include "node-agent/runtimes/hotspot/methods.h"

namespace podprof::agent::hotspot {
namespace {

// Of more than this, only every so many regions are read.
constexpr uint64_t kBytesWanted = 512 * kMebibyte;
// A generation of Serial or Parallel is one space, and can only be read from its start.
constexpr uint64_t kMaxBytesRead = 2048 * kMebibyte;
constexpr size_t kFewestToChooseFrom = 16;
constexpr uint64_t kReadBytes = 128 << 10;
constexpr uint64_t kHeaderBytes = 24;
constexpr size_t kMaxClasses = 200'000;
// However many objects are counted, the figure is no better than to a percent.
constexpr uint64_t kMostSamples = 10'000;
constexpr int kAttempts = 2;

// How an object's header leads to its class, and to its length if it is an array.
struct ObjectFormat {
  enum class Class : uint8_t { kWide, kNarrow, kInMark };

  Class form = Class::kWide;
  uint64_t mark_shift = 0;
  uint64_t class_base = 0;
  uint64_t class_shift = 0;
  uint64_t first_field = 0;
  uint64_t alignment = 0;
  uint64_t mirror_size = 0;  // the field of a java.lang.Class that has its size in words
  uint64_t reference_bytes = 0;
  uint64_t layout_helper = 0;  // in a class
  uint64_t name = 0;
};

ObjectFormat read_format(const VmTables& tables, Memory& memory) {
  const auto place = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const std::optional<uint64_t> found = tables.find(name)) return *found;
    }
    return uint64_t{0};
  };
  const auto number = [&](uint64_t address) { return memory.read<uint32_t>(address).value_or(0); };
  ObjectFormat format{
      .first_field = 16,
      .alignment = std::max<uint64_t>(kWordBytes, number(tables.flag_address("ObjectAlignmentInBytes"))),
      .mirror_size = number(place({"java_lang_Class::_oop_size_offset"})),
      .reference_bytes = tables.is_on("UseCompressedOops") ? 4U : 8U,
      .layout_helper = place({"Klass::_layout_helper"}),
      .name = place({"Klass::_name"})};
  if (tables.flag_address("UseCompressedClassPointers") != 0 && !tables.is_on("UseCompressedClassPointers"))
    return format;
  const bool is_compact = tables.is_on("UseCompactObjectHeaders");
  format.form = is_compact ? ObjectFormat::Class::kInMark : ObjectFormat::Class::kNarrow;
  format.mark_shift = 42;
  format.first_field = is_compact ? 8 : 12;
  format.class_base =
      memory
          .read_word(place({"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                            "Universe::_narrow_klass._base"}))
          .value_or(0);
  format.class_shift =
      number(place({"CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
                    "Universe::_narrow_klass._shift"})) %
      64;
  return format;
}

class HeapWalk {
 public:
  HeapWalk(const ObjectFormat& format, const Layout& layout, Memory& memory)
      : format_(format), layout_(layout), memory_(memory) {}

  Result<ClassHistogram> run(std::vector<HeapSpace> spaces) && {
    ClassHistogram histogram;
    const auto single = std::ranges::partition(spaces, std::not_fn(&HeapSpace::is_one_object));
    for (const HeapSpace& space : single) histogram.torn += add(space, &Class::of_single) ? 0 : 1;
    spaces.erase(single.begin(), single.end());
    std::ranges::sort(spaces, {}, &HeapSpace::start);
    double all = 0;
    for (const HeapSpace& space : spaces) all += static_cast<double>(space.end - space.start);
    const size_t stride =
        std::clamp<size_t>(static_cast<size_t>(std::min(std::ceil(all / kBytesWanted), 1e9)), 1,
                           std::max<size_t>(1, spaces.size() / kFewestToChooseFrom));
    double wanted = 0;
    double counted = 0;
    // The same regions each time, so that a change between two readings is a change of the heap.
    for (size_t index = stride / 2; index < spaces.size(); index += stride) {
      const auto size = static_cast<double>(spaces[index].end - spaces[index].start);
      const bool is_counted = add(spaces[index], &Class::of_rest);
      wanted += size;
      counted += is_counted ? size : 0;
      histogram.torn += is_counted ? 0 : 1;
    }
    if (bytes_read_ > kMaxBytesRead)
      return Error{reason::kHeapNotRead, "the Java heap has more than 2 GiB in one space",
                   "run it with -XX:+UseG1GC, whose regions can be sampled"};
    if (counted < wanted / 2)
      return Error{reason::kHeapNotRead, "the collector moved most of the Java heap as it was read",
                   "see the other windows", ErrorKind::kRetry};
    const double scale = counted > 0 ? all / counted : 0;
    for (const auto& [key, each] : classes_) {
      if (each.kind == Kind::kFiller || each.of_single.objects + each.of_rest.objects == 0) continue;
      const auto scaled = [&](uint64_t Counts::* field) {
        return std::llround(std::min(0x1p44, static_cast<double>(each.of_single.*field) +
                                                 (static_cast<double>(each.of_rest.*field) * scale)));
      };
      histogram.classes.push_back(
          {java_type_name(each.name), scaled(&Counts::objects), scaled(&Counts::bytes),
           std::min(kMostSamples,
                    each.of_single.objects + (stride > 1 ? each.of_rest.spaces : each.of_rest.objects))});
    }
    return histogram;
  }

 private:
  enum class Kind : uint8_t { kInvalid, kPlain, kFiller, kMirror, kStackChunk };
  struct Counts {
    uint64_t objects = 0;
    uint64_t bytes = 0;
    uint64_t spaces = 0;
  };
  struct Class {
    Kind kind = Kind::kInvalid;
    int32_t layout = 0;  // an instance's size, or below 0 the sizes of an array's header and elements
    std::string name;
    Counts in_space, of_single, of_rest;
  };

  // A space counts wholly or not at all.
  bool add(const HeapSpace& space, Counts Class::* sum) {
    const bool is_whole = walk(space);
    for (Class* each : std::exchange(met_, {})) {
      const Counts counts = std::exchange(each->in_space, {});
      Counts& total = each->*sum;
      if (is_whole) total = {total.objects + counts.objects, total.bytes + counts.bytes, total.spaces + 1};
    }
    return is_whole;
  }

  bool walk(const HeapSpace& space) {
    constexpr uint64_t kMaxObjectBytes = uint64_t{1} << 35;
    uint64_t address = space.start;
    uint64_t last_size = space.is_one_object ? kReadBytes : 0;
    while (address < space.end) {
      // One large array is often followed by another, and only their headers matter.
      const uint64_t size =
          std::min(last_size >= kReadBytes / 8 ? kHeaderBytes : kReadBytes, space.end - address);
      bytes_read_ += std::max<uint64_t>(size, 4096);
      if (bytes_read_ > kMaxBytesRead || !memory_.read_into(address, {buffer_.data(), size})) return false;
      const uint64_t start = address;
      do {
        const char* header = buffer_.data() + (address - start);
        Class& found = class_of(header);
        last_size = size_of(found, address, header);
        if (last_size < kWordBytes || last_size > kMaxObjectBytes) return false;
        if (found.in_space.objects++ == 0) met_.push_back(&found);
        found.in_space.bytes += last_size;
        if (space.is_one_object) return true;
        address += last_size;
      } while (address - start + kHeaderBytes <= size);
    }
    return address == space.end;
  }

  template <typename T>
  static T at(const char* header, uint64_t offset) {
    T value;
    std::memcpy(&value, header + offset, sizeof(value));
    return value;
  }

  Class& class_of(const char* header) {
    const uint64_t key = format_.form == ObjectFormat::Class::kNarrow ? at<uint32_t>(header, kWordBytes)
                         : format_.form == ObjectFormat::Class::kWide
                             ? at<uint64_t>(header, kWordBytes)
                             : at<uint64_t>(header, 0) >> format_.mark_shift;
    if (const auto known = classes_.find(key); known != classes_.end()) return known->second;
    if (classes_.size() >= kMaxClasses) return invalid_;
    const uint64_t address = format_.class_base + (key << format_.class_shift);
    Class& found = classes_[key];
    found.layout = memory_.read<int32_t>(address + format_.layout_helper).value_or(0);
    found.name = read_symbol(memory_, layout_, memory_.read_word(address + format_.name).value_or(0));
    if (found.layout == 0 || found.name.empty()) return found;
    found.kind = found.name == "java/lang/Class"                                  ? Kind::kMirror
                 : found.name == "jdk/internal/vm/StackChunk"                     ? Kind::kStackChunk
                 : found.name.find("jdk/internal/vm/Filler") != std::string::npos ? Kind::kFiller
                                                                                  : Kind::kPlain;
    return found;
  }

  // 0 if it is no object.
  uint64_t size_of(const Class& of, uint64_t address, const char* header) {
    constexpr uint64_t kBitsInWord = 64;
    if (of.kind == Kind::kInvalid) return 0;
    const auto layout = static_cast<uint32_t>(of.layout);
    const uint64_t first_field = at<uint32_t>(header, format_.first_field);
    uint64_t size = layout & ~uint64_t{1};
    if (of.layout < 0) {
      size = (layout >> 16 & 0xff) + (first_field << (layout & 3));
    } else if (of.kind == Kind::kMirror) {
      bytes_read_ += 4096;
      size = memory_.read<uint32_t>(address + format_.mirror_size).value_or(0) * uint64_t{kWordBytes};
    } else if (of.kind == Kind::kStackChunk) {
      // A virtual thread's frames follow, and then a bit for each place in them that can hold a reference.
      const uint64_t bits = first_field * (kWordBytes / format_.reference_bytes);
      size += (first_field + ((bits + kBitsInWord - 1) / kBitsInWord)) * kWordBytes;
    }
    return (size + format_.alignment - 1) & ~(format_.alignment - 1);
  }

  const ObjectFormat& format_;
  const Layout& layout_;
  Memory& memory_;
  absl::node_hash_map<uint64_t, Class> classes_;  // by what a header has for it
  Class invalid_;
  std::vector<Class*> met_;  // in the space under way
  std::string buffer_ = std::string(kReadBytes, '\0');
  uint64_t bytes_read_ = 0;
};

}  // namespace

Result<ClassHistogram> read_class_histogram(const RuntimeHost& host) {
  const VmTables tables(host);
  if (host.memory.read_word(tables.find(kCallStubReturn).value_or(0)).value_or(0) == 0)
    return ClassHistogram{};
  PODPROF_ASSIGN(const Layout layout, read_layout(tables, host.memory));
  if (layout.jdk == 7)
    return Error{reason::kHeapNotRead, "the Java heap is read from JDK 8 on", "use the type growth"};
  const ObjectFormat format = read_format(tables, host.memory);
  for (int attempt = 1;; ++attempt) {
    PODPROF_ASSIGN(std::vector<HeapSpace> spaces, find_heap_spaces(tables, host.memory));
    Result<ClassHistogram> histogram = HeapWalk(format, layout, host.memory).run(std::move(spaces));
    if (histogram || histogram.error().kind != ErrorKind::kRetry || attempt == kAttempts) return histogram;
  }
}

std::string java_type_name(std::string_view internal_name) {
  constexpr std::string_view kLetters = "BCDFIJSZ";
  constexpr auto kPrimitives =
      std::to_array<std::string_view>({"byte", "char", "double", "float", "int", "long", "short", "boolean"});
  const size_t dimensions = std::min(internal_name.find_first_not_of('['), internal_name.size());
  std::string name(internal_name.substr(dimensions));
  if (dimensions > 0 && name.size() > 2) {
    name = name.substr(1, name.size() - 2);
  } else if (const size_t letter = kLetters.find(name); dimensions > 0 && letter != std::string_view::npos) {
    name = kPrimitives.at(letter);
  }
  std::ranges::replace(name, '/', '.');
  for (size_t i = 0; i < dimensions; ++i) name += "[]";
  return name;
}

}  // namespace podprof::agent::hotspot
