#include "node-agent/runtimes/hotspot/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace podprof::agent::hotspot {
namespace {

constexpr std::array kKnownJdks{7, 8, 11, 17, 21, 25};
constexpr std::string_view kKnownJdksInWords = "7, 8, 11, 17, 21 or 25";
constexpr int kMaxCodeHeaps = 8;
constexpr uint32_t kMaxSegmentShift = 16;
constexpr uint64_t kMaxStructBytes = 1024;

// Looks entries up, and remembers the first that is missing.
class Finder {
 public:
  Finder(const VmTables& tables, Memory& memory) : tables_(tables), memory_(memory) {}

  // The names are those that the entry has had in different versions.
  template <typename... Names>
  uint64_t operator()(std::string_view name, const Names&... other_names) {
    for (const std::string_view each : std::initializer_list<std::string_view>{name, other_names...}) {
      if (const std::optional<uint64_t> value = tables_.find(each)) return *value;
    }
    lacks(name);
    return 0;
  }
  uint64_t size_of(std::string_view type) {
    const uint64_t size = (*this)(fmt::format("sizeof {}", type));
    if (size == 0 || size > kMaxStructBytes) lacks(type);
    return size;
  }
  uint64_t word(uint64_t address) { return memory_.read_word(address).value_or(0); }
  uint32_t number(uint64_t address) { return memory_.read<uint32_t>(address).value_or(0); }
  void lacks(std::string_view name) {
    if (missing_.empty()) missing_ = name;
  }
  [[nodiscard]] const std::string& missing() const { return missing_; }

 private:
  const VmTables& tables_;
  Memory& memory_;
  std::string missing_;
};

// Up to JDK 8, HotSpot had numbers of its own, in which JDK 8 is 25.
int jdk_of(const VmTables& tables, Finder& find) {
  constexpr int kOldNumberAhead = 17;
  const auto major = static_cast<int16_t>(find.number(find("Abstract_VM_Version::_vm_major_version")));
  return tables.find("Abstract_VM_Version::_vm_security_version") ? major : major - kOldNumberAhead;
}

void find_code_heaps(Finder& find, Layout& layout) {
  std::vector<uint64_t> heaps;
  if (layout.jdk <= 8) {
    heaps.push_back(find.word(find("CodeCache::_heap")));
  } else {
    const uint64_t list = find.word(find("CodeCache::_heaps"));
    const uint32_t count = find.number(list + find("GrowableArrayBase::_len", "GenericGrowableArray::_len"));
    const uint64_t items = find.word(list + find("GrowableArray<int>::_data"));
    for (uint32_t i = 0; i < count && i < kMaxCodeHeaps; ++i)
      heaps.push_back(find.word(items + i * kWordBytes));
  }
  const uint64_t low = find("VirtualSpace::_low_boundary");
  for (const uint64_t heap : heaps) {
    const uint64_t space = heap + find("CodeHeap::_memory");
    layout.code_heaps.push_back(
        {.low = find.word(space + low),
         .high = find.word(space + find("VirtualSpace::_high_boundary")),
         .segment_map = find.word(heap + find("CodeHeap::_segmap") + low),
         .segment_shift =
             std::min(find.number(heap + find("CodeHeap::_log2_segment_size")), kMaxSegmentShift)});
  }
  if (heaps.empty()) find.lacks("CodeCache::_heaps");
}

void find_code(Finder& find, Layout& layout) {
  layout.block = {find.size_of("HeapBlock"), find("HeapBlock::Header::_used")};
  layout.blob = {.name = find("CodeBlob::_name"),
                 .size = find("CodeBlob::_size"),
                 .frame_words = find("CodeBlob::_frame_size"),
                 .frame_complete = find("CodeBlob::_frame_complete_offset"),
                 .code = find("CodeBlob::_code_begin", "CodeBlob::_code_offset")};
  layout.place = {find.size_of("PcDesc"), find("PcDesc::_pc_offset"), find("PcDesc::_scope_decode_offset")};
  layout.queue = {find("StubQueue::_stub_buffer"), find("StubQueue::_queue_end"),
                  find("InterpreterCodelet::_size"), find("InterpreterCodelet::_description")};
  layout.interpreter_queue = find("AbstractInterpreter::_code");
  layout.call_stub_return = find.word(find(kCallStubReturn));

  auto& nmethod = layout.nmethod;
  nmethod.bytes = find.size_of("nmethod");
  nmethod.method = find("nmethod::_method", "CompiledMethod::_method");
  nmethod.compile_id = find("nmethod::_compile_id");
  nmethod.verified_entry = find("nmethod::_verified_entry_point", "nmethod::_verified_entry_offset");
  nmethod.deopt_handler = find("CompiledMethod::_deopt_handler_begin", "nmethod::_deoptimize_offset",
                               "nmethod::_deopt_handler_offset");
  nmethod.deopt_handle_handler = find("CompiledMethod::_deopt_mh_handler_begin",
                                      "nmethod::_deoptimize_mh_offset", "nmethod::_deopt_mh_handler_offset");
  nmethod.original_pc = find("nmethod::_orig_pc_offset");
  nmethod.scopes = find("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
  nmethod.places = find("nmethod::_scopes_pcs_offset");
  if (layout.jdk < 25) {
    nmethod.metadata = find(layout.jdk == 7 ? "nmethod::_oops_offset" : "nmethod::_metadata_offset");
    nmethod.places_end = find("nmethod::_dependencies_offset");
    return;
  }
  nmethod.metadata = find("CodeBlob::_relocation_size");
  nmethod.immutable_data = find("nmethod::_immutable_data");
  nmethod.immutable_size = find("nmethod::_immutable_data_size");
  nmethod.mutable_data = find("CodeBlob::_mutable_data");
  nmethod.mutable_size = find("CodeBlob::_mutable_data_size");
}

// JDK 7 keeps the same things as objects in its permanent generation. A class lies behind an object's header.
void find_permanent_generation(Finder& find, Layout& layout) {
  const uint64_t header = find.size_of("klassOopDesc");
  layout.method = {find("methodOopDesc::_constMethod")};
  layout.body = {.bytes = find.size_of("constMethodOopDesc"),
                 .words = find("constMethodOopDesc::_constMethod_size"),
                 .pool = find("constMethodOopDesc::_constants"),
                 .flags = find("constMethodOopDesc::_flags"),
                 .code_size = find("constMethodOopDesc::_code_size"),
                 .name_index = find("constMethodOopDesc::_name_index"),
                 .has_lines = find("constMethodOopDesc::_has_linenumber_table")};
  layout.pool = {.bytes = find.size_of("constantPoolOopDesc"),
                 .holder = find("constantPoolOopDesc::_pool_holder")};
  layout.klass = {.name = header + find("Klass::_name"),
                  .pool = header + find("instanceKlass::_constants"),
                  .source = header + find("instanceKlass::_source_file_name")};
}

void find_metadata(Finder& find, Layout& layout) {
  layout.method = {find("Method::_constMethod")};
  layout.body = {.bytes = find.size_of("ConstMethod"),
                 .words = find("ConstMethod::_constMethod_size"),
                 .pool = find("ConstMethod::_constants"),
                 .flags = find("ConstMethod::_flags", "ConstMethod::_flags._flags"),
                 .code_size = find("ConstMethod::_code_size"),
                 .name_index = find("ConstMethod::_name_index"),
                 .has_lines = find("ConstMethod::_has_linenumber_table",
                                   "ConstMethodFlags::_misc_has_linenumber_table")};
  layout.pool = {.bytes = find.size_of("ConstantPool"),
                 .holder = find("ConstantPool::_pool_holder"),
                 .source_index = layout.jdk >= 17 ? find("ConstantPool::_source_file_name_index") : 0};
  layout.klass = {.name = find("Klass::_name"),
                  .pool = find("InstanceKlass::_constants"),
                  .source_index = layout.jdk < 17 ? find("InstanceKlass::_source_file_name_index") : 0,
                  .fields = find("InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream")};
}

void find_objects(const VmTables& tables, Finder& find, Layout& layout) {
  const auto well_known = [&](std::string_view name) {
    return find(fmt::format("vmClasses::_klasses[static_cast<int>(vmClassID::{}_klass_knum)]", name),
                fmt::format("SystemDictionary::_well_known_klasses[SystemDictionary::{}_klass_knum]", name));
  };
  const auto compression = [&](std::string_view flag, std::string_view type, std::string_view kind) {
    const auto variable = [&](std::string_view name) {
      return find(fmt::format("{}::{}", type, name), fmt::format("{}::_narrow_{}.{}", type, kind, name),
                  fmt::format("Universe::_narrow_{}.{}", kind, name));
    };
    return Layout::Compression{tables.is_on(flag), variable("_base"), variable("_shift")};
  };
  layout.thread = {find("JavaThread::_threadObj"), find("JavaThread::_osthread", "Thread::_osthread"),
                   find("OSThread::_thread_id")};
  layout.objects = {
      .references = compression("UseCompressedOops", "CompressedOops", "oop"),
      .classes = compression("UseCompressedClassPointers", "CompressedKlassPointers", "klass"),
      .compact_headers = tables.is_on("UseCompactObjectHeaders"),
      .coloured_references = tables.is_on("UseZGC") && (layout.jdk >= 25 || tables.is_on("ZGenerational")),
      .thread_class = well_known("Thread"),
      .string_class = well_known("String"),
      .is_collecting = find.word(find("Universe::_collectedHeap")) +
                       find("CollectedHeap::_is_gc_active", "CollectedHeap::_is_stw_gc_active")};
}

void find_carriers(Finder& find, Layout& layout) {
  layout.classes = {
      .super = find("Klass::_super"),
      .mirror = find("Klass::_java_mirror"),
      .layout_helper = find("Klass::_layout_helper"),
      .loader = find("Klass::_class_loader_data"),
      .next_of_loader = find("Klass::_next_link"),
      .first_in_loader = find("ClassLoaderData::_klasses"),
      .well_known = find("vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")};
  layout.carrier = {find("JavaThread::_stack_base", "Thread::_stack_base"), find("JavaThread::_vthread")};
}

}  // namespace

Result<Layout> read_layout(const VmTables& tables, Memory& memory) {
  Finder find(tables, memory);
  Layout layout;
  layout.jdk = jdk_of(tables, find);
  if (std::ranges::count(kKnownJdks, layout.jdk) == 0)
    return unsupported_runtime("Java", std::to_string(layout.jdk), kKnownJdksInWords);
  layout.packing = layout.jdk >= 21 ? Packing::kNoZeroByte : Packing::kAnyByte;
  layout.has_places_everywhere = tables.is_on("DebugNonSafepoints");
  layout.is_shenandoah = tables.is_on("UseShenandoahGC");
  layout.unloads_concurrently = tables.is_on("UseZGC") || layout.is_shenandoah;
  find_code_heaps(find, layout);
  find_code(find, layout);
  layout.jdk == 7 ? find_permanent_generation(find, layout) : find_metadata(find, layout);
  layout.symbol = {find("Symbol::_length"), find("Symbol::_body")};
  layout.counters = {tables.find("PerfMemory::_start").value_or(0),
                     tables.find("PerfMemory::_top").value_or(0)};
  if (!find.missing().empty()) {
    return unsupported_runtime("Java", fmt::format("{} (a build without {})", layout.jdk, find.missing()),
                               kKnownJdksInWords);
  }
  // Only the names of threads need these, and the kernel has a stand-in for those.
  find_objects(tables, find, layout);
  if (!find.missing().empty()) layout.objects = {};
  if (layout.jdk >= 21) find_carriers(find, layout);
  if (!find.missing().empty()) layout.classes = {};
  return layout;
}

}  // namespace podprof::agent::hotspot
