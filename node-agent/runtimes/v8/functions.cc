#include "node-agent/runtimes/v8/functions.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/file.h"
#include "node-agent/runtimes/v8/tables.h"

namespace podprof::agent::v8 {
namespace {

constexpr size_t kMaxBytes = 16 << 20;
constexpr size_t kEntryBytes = 256;
constexpr size_t kMaxMapBytes = 16 << 20;
constexpr uint32_t kMaxSourceLength = 64 << 20;
constexpr size_t kMaxLines = 2 << 20;

constexpr int kScriptInDebugInfo = 24;
constexpr int kBytecodeInInterpreterData = 8;

// Indexes in a ScopeInfo.
constexpr int kLocalCount = 2;
constexpr int kEarlyStart = 3;  // where the locals come later than this
// With this many locals, a table takes the place of their names.
constexpr uint32_t kMaxInlineNames = 75;

// A collected object keeps its fields, and any of the program's strings may since have taken the place of its
// name. These three let through only what V8 could have put there.
std::string read_printable(Heap& heap, Tagged string) {
  const std::string text = heap.text_of(string);
  return std::ranges::any_of(text, absl::ascii_iscntrl) ? std::string() : text;
}

std::string read_name(Heap& heap, Tagged string) {
  const std::string name = read_printable(heap, string);
  // An accessor's name is joined from two.
  const bool may_be = heap.is_internalized(string) || name.starts_with("get ") || name.starts_with("set ");
  return may_be ? name : std::string();
}

// V8 joins the names along an assignment's left side with dots.
std::string read_inferred_name(Heap& heap, Tagged string) {
  constexpr size_t kMaxBytesInPath = 128;
  if (heap.is_internalized(string)) return read_printable(heap, string);
  const std::string text = heap.text_of(string);
  const auto is_of_path = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) || byte >= 0x80 ||
           std::string_view("._$#<>").find(static_cast<char>(byte)) != Bytes::npos;
  };
  const bool is_path = text.size() <= kMaxBytesInPath && text.find('.') != Bytes::npos &&
                       std::ranges::all_of(text, is_of_path);
  return is_path ? text : std::string();
}

// V8 works the lines out only when it needs them itself, which is rare.
std::vector<uint32_t> read_line_starts(Heap& heap, Tagged source) {
  std::vector<uint32_t> starts{0};
  uint32_t done = 0;
  const bool whole = heap.read_text(source, kMaxSourceLength, [&](Bytes part, bool is_wide) {
    const size_t width = is_wide ? 2 : 1;
    for (size_t at = part.find('\n'); at != Bytes::npos && starts.size() < kMaxLines;
         at = part.find('\n', at + 1)) {
      if (!is_wide || (at % 2 == 0 && part[at + 1] == 0)) starts.push_back(done + at / width + 1);
    }
    done += part.size() / width;
  });
  if (!whole || done == kMaxSourceLength || starts.size() == kMaxLines) return {};
  starts.shrink_to_fit();
  return starts;
}

// With zeros if the offset is not known.
SourceMap::Place locate(const Script& script, int32_t offset) {
  if (offset < 0 || script.line_starts.empty()) return {script.file};
  const auto start = std::ranges::upper_bound(script.line_starts, static_cast<uint32_t>(offset)) - 1;
  const SourceMap::Place place{script.file,
                               static_cast<int32_t>(script.first_line + (start - script.line_starts.begin())),
                               static_cast<int32_t>(offset - *start + 1)};
  return script.map ? script.map->find(place.line, place.column).value_or(place) : place;
}

// Views group by name, so one name for all would make one function of them.
std::string name_by_place(const Script& script, int32_t start) {
  const auto [path, line, column] = locate(script, start);
  const std::string_view file = path.substr(path.rfind('/') + 1);
  // Minified code has all of its functions on a few lines.
  constexpr int32_t kLongestWrittenLine = 200;
  if (column > kLongestWrittenLine) return fmt::format("(anonymous {}:{}:{})", file, line, column);
  return fmt::format("(anonymous {}:{})", file, line);
}

}  // namespace

SourceLine Function::line_at(int32_t offset) const {
  if (!script) return {.function = name};
  const SourceMap::Place first = locate(*script, start);
  const SourceMap::Place place = offset < 0 ? first : locate(*script, offset);
  // What a compiler has added to a function has no source, and stays with the function's.
  if (place.file != first.file && place.file == script->file)
    return {name, first.file, first.line, first.column, first.line};
  return {name, place.file, place.line, place.column, first.line};
}

std::shared_ptr<const Function> Functions::find(Tagged shared) {
  const Layout& layout = heap_.layout();
  if (const auto known = functions_.find(shared); known != functions_.end()) {
    const Function& function = *known->second;
    // Once the process has ended, what was known is all there is.
    if (heap_.field(shared, 0) == 0) return known->second;
    if (heap_.field<uint32_t>(shared, layout.shared.stamp) == function.stamp &&
        heap_.field(shared, layout.shared.name_or_scope) == function.scope &&
        heap_.field(shared, layout.shared.data) == function.data)
      return known->second;
  }
  if (heap_.type_of(shared) != layout.type.shared || bytes_ > 2 * kMaxBytes) return nullptr;
  std::shared_ptr<const Function> function = read(shared);
  if (!function) return nullptr;
  bytes_ += kEntryBytes + function->name.size();
  if (function->bytecode != 0) owners_[function->bytecode] = shared;
  return functions_[shared] = std::move(function);
}

std::shared_ptr<const Function> Functions::find(const Identity& identity) {
  const auto known = functions_.find(identity.shared);
  if (known != functions_.end() && known->second->stamp == identity.stamp) return known->second;
  std::shared_ptr<const Function> function = find(identity.shared);
  return function && function->stamp == identity.stamp ? function : nullptr;
}

std::shared_ptr<const Function> Functions::read(Tagged shared) {
  const Layout& layout = heap_.layout();
  Function function{.stamp = heap_.field<uint32_t>(shared, layout.shared.stamp),
                    .scope = heap_.field(shared, layout.shared.name_or_scope),
                    .data = heap_.field(shared, layout.shared.data)};
  function.bytecode = bytecode_in(function.data);
  function.script = find_script(heap_.field(shared, layout.shared.script));
  if (heap_.type_of(function.scope) == layout.type.scope) {
    read_scope(function);
  } else {
    function.name = read_name(heap_, function.scope);
  }
  // Only a copy that the collector has left behind has bytecode and no script.
  if (function.bytecode != 0 && !function.script) return nullptr;
  if (function.name.empty() && function.script)
    function.name = name_by_place(*function.script, function.start);
  return std::make_shared<const Function>(std::move(function));
}

// After its locals a function's scope has its name, a slot, and the name that V8 inferred from an assignment.
// A script's has no inferred name. Older versions put the position after all that.
void Functions::read_scope(Function& function) {
  const auto word = [&](int64_t index) { return heap_.field(function.scope, (index + 1) * sizeof(Tagged)); };
  const int first_local = heap_.layout().first_local_in_scope;
  const uint32_t locals = small_integer(word(kLocalCount));
  const int64_t name = int64_t{first_local} + locals + (locals < kMaxInlineNames ? locals : 1);
  const Tagged inferred = word(name + 2);
  function.name = read_name(heap_, word(name));
  if (function.name.empty()) function.name = read_inferred_name(heap_, inferred);
  const Tagged start = first_local > kEarlyStart ? word(kEarlyStart)
                       : is_object(inferred)     ? word(name + 3)
                                                 : inferred;
  if (is_small_integer(start)) function.start = std::max(0, small_integer(start));
}

std::shared_ptr<const Script> Functions::find_script(Tagged script) {
  const Layout& layout = heap_.layout();
  if (heap_.type_of(script) == layout.type.debug_info) script = heap_.field(script, kScriptInDebugInfo);
  if (heap_.type_of(script) != layout.type.script) return nullptr;
  const Tagged source = heap_.field(script, layout.script.source);
  const Tagged id = heap_.field(script, layout.script.id);
  std::shared_ptr<const Script>& known = scripts_[script];
  if (known && known->id == id && (known->source == source || !known->line_starts.empty())) return known;

  std::string file = read_printable(heap_, heap_.field(script, layout.script.name));
  constexpr std::string_view kScheme = "file://";
  if (file.starts_with(kScheme)) file.erase(0, kScheme.size());
  const auto line_offset = static_cast<int32_t>(std::clamp<int64_t>(
      small_integer(heap_.field(script, layout.script.line_offset)), -int64_t{kMaxLines}, kMaxLines));
  known = std::make_shared<const Script>(
      Script{id, source, file.empty() ? "[eval]" : file, 1 + line_offset,
             bytes_ <= kMaxBytes ? read_line_starts(heap_, source) : std::vector<uint32_t>(), map_of(file)});
  bytes_ += kEntryBytes + file.size() + known->line_starts.size() * sizeof(uint32_t);
  return known;
}

std::shared_ptr<const SourceMap> Functions::map_of(const std::string& file) {
  if (const auto known = maps_.find(file); known != maps_.end()) return known->second;
  // Libraries' maps would take the room, and name sources that are not there.
  if (!root_ || !file.starts_with('/') || file.find("/node_modules/") != std::string::npos ||
      !frame_table_.reserve(kEntryBytes + file.size()))
    return nullptr;
  std::shared_ptr<const SourceMap>& kept = maps_[file];
  const std::optional<FoundFile> found = root_->find(file + ".map");
  const auto size = static_cast<size_t>(found ? found->status().st_size : 0);
  // The text counts even if it is no map, which bounds the time that is spent on reading.
  if (size == 0 || size > kMaxMapBytes || !frame_table_.reserve(size)) return nullptr;
  std::optional<SourceMap> map = SourceMap::parse(read_all(found->open().get(), size).value_or(""), file);
  if (map && frame_table_.reserve(std::max(map->bytes(), size) - size))
    kept = std::make_shared<const SourceMap>(*std::move(map));
  return kept;
}

Tagged Functions::owner_of(Tagged bytecode, Tagged guess) {
  const auto known = owners_.find(bytecode);
  for (const Tagged shared : {guess, known != owners_.end() ? known->second : 0}) {
    const std::shared_ptr<const Function> function = find(shared);
    if (function && function->bytecode == bytecode && bytecode != 0) return shared;
  }
  return 0;
}

Identity Functions::guess_identity(Tagged closure) {
  // A closure that was moved has lost its map, but keeps its fields until its place is used again.
  const Tagged shared = heap_.field(closure, heap_.layout().shared_in_function);
  return {shared, heap_.field<uint32_t>(shared, heap_.layout().shared.stamp)};
}

Tagged Functions::bytecode_in(Tagged data) {
  const Layout& layout = heap_.layout();
  if (heap_.type_of(data) == layout.type.code) data = heap_.field(data, layout.code.data);
  if (heap_.type_of(data) == layout.type.interpreter_data)
    data = heap_.field(data, kBytecodeInInterpreterData);
  return heap_.type_of(data) == layout.type.bytecode ? data : 0;
}

int32_t Functions::position_in(Tagged bytecode, int64_t bytecode_offset) {
  const Layout& layout = heap_.layout();
  if (bytecode_offset < 0 || bytecode_offset >= heap_.length_of(bytecode)) return -1;
  const std::string table = heap_.table_in(bytecode, layout.bytecode.positions);
  return find_position(table, bytecode_offset, layout.positions_have_two_flags).offset;
}

void Functions::trim() {
  if (bytes_ <= kMaxBytes) return;
  functions_.clear();
  scripts_.clear();
  owners_.clear();
  bytes_ = 0;
}

}  // namespace podprof::agent::v8
