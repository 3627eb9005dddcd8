#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include <nlohmann/json.hpp>

#include "common/reasons/request.h"
#include "explorer/answers/answers.h"
#include "explorer/answers/export.h"
#include "explorer/answers/findings.h"
#include "explorer/answers/leaks.h"
#include "explorer/answers/wakers.h"
#include "explorer/formats/source_json.h"
#include "explorer/query/compare.h"
#include "explorer/query/quality.h"
#include "explorer/query/rollup.h"
#include "explorer/server/api.h"

namespace podprof::server {
namespace {

using library::Loaded;
using library::Shape;
using query::Reading;

constexpr auto kLongestQueue = std::chrono::seconds(20);

// A selection, loaded as far as it has been read.
struct Side {
  library::Wanted wanted;
  query::FilterTexts filters;
  query::Query query;
  Loaded loaded;
};

Error needs_detail(std::string_view what) {
  return library::past_limit(fmt::format("a range this long is summed, and has no {}", what),
                             "choose a shorter one, such as ten minutes");
}

Result<> check_kept(const Side& side, const std::vector<std::string>& attributes) {
  static const RE2 by_address(R"((^|&&)\s*address\s*([=!<>]|(not ?)?in))");
  if (!side.loaded.rolled_up) return {};
  for (const std::string& key : attributes) {
    if (std::ranges::count(query::kFleetingAttributes, key) > 0) return needs_detail(key);
  }
  for (const query::Preset& preset : side.query.presets) {
    for (const query::Condition& condition : preset.filters.where) {
      if (std::ranges::count(query::kFleetingAttributes, condition.key) > 0)
        return needs_detail(fmt::format("{} for preset {}", condition.key, preset.name));
    }
  }
  const query::FilterTexts& filters = side.filters;
  for (const auto* patterns :
       {&filters.keep_stack, &filters.drop_stack, &filters.keep_frame, &filters.drop_frame}) {
    if (std::ranges::any_of(*patterns,
                            [](const std::string& text) { return RE2::PartialMatch(text, by_address); }))
      return needs_detail("addresses");
  }
  return {};
}

bool filters_stacks(const query::Query& query) {
  const auto does = [](const query::Filters& filters) {
    return !filters.keep_stack.empty() || !filters.drop_stack.empty();
  };
  return does(query.filters) || std::ranges::any_of(query.presets, does, &query::Preset::filters);
}

Result<Reading> reading_of(const Side& side, const std::vector<std::string>& group_by) {
  PODPROF_ASSIGN(query::Selection selection, query::Selection::of(*side.loaded.data, side.query));
  PODPROF_ASSIGN(query::Grouping grouping, parse_grouping(*side.loaded.data, group_by));
  return Reading{side.query, std::move(selection), std::move(grouping)};
}

Json describe(const library::Progress& progress) {
  return {{"done", progress.done}, {"total", progress.total}};
}

Response not_yet(const library::Progress& progress) {
  return json_response({{"progress", describe(progress)}}, 202);
}

// While windows are arriving, what a query names may be in one that has not.
Result<Response> reply_with(Result<Json> reply, const std::optional<library::Progress>& progress) {
  if (!reply)
    return progress && reply.error().reason != reason::kPastLimit ? Result<Response>(not_yet(*progress))
                                                                  : reply.error();
  if (progress) (*reply)["progress"] = describe(*progress);
  return json_response(*reply);
}

std::string file_name(const std::vector<std::string>& sources) {
  std::string name = sources.size() == 1 ? std::string(query::base_name(sources[0])) : "";
  name = name.substr(0, std::min<size_t>(name.find('.'), 80));
  RE2::GlobalReplace(&name, "[^A-Za-z0-9_-]+", "-");
  return name.empty() || !RE2::FullMatch(name, "[A-Za-z0-9_-]+") ? "profile" : name;
}

// It has no state of its own, so any thread may call it.
class Queries {
 public:
  using Answer = std::function<Result<Json>(const Side&, const Reading&, Fields&)>;
  using DiffAnswer = Result<Json> (*)(const Reading&, const Reading&, Fields&);

  Queries(const About& about, library::Library& library, std::counting_semaphore<>& computing)
      : about_(about), library_(library), computing_(computing) {}

  Result<Response> ask(Fields& request, const Caller& caller, const Answer& answer, Shape shape) const {
    const std::vector<std::string> group_by = request.texts("groupBy");
    PODPROF_TRY(request.check());
    PODPROF_ASSIGN(const Side side, load(request.member("selection"), caller, shape));
    PODPROF_TRY(check_kept(side, group_by));
    const std::optional<library::Progress>& progress = side.loaded.progress;
    if (!side.loaded.data) return not_yet(progress.value_or(library::Progress{}));
    return in_turn([&] {
      const Result<Reading> reading = reading_of(side, group_by);
      Result<Json> reply = reading ? answer(side, *reading, request) : reading.error();
      if (reply && !side.loaded.revision.empty()) (*reply)["revision"] = side.loaded.revision;
      return reply_with(std::move(reply), progress);
    });
  }

  Result<Response> compare(Fields& request, const Caller& caller, DiffAnswer answer) const {
    const std::vector<std::string> group_by = request.texts("groupBy");
    PODPROF_TRY(request.check());
    if (!request.has("base")) return bad_input("a comparison needs a base");
    PODPROF_ASSIGN(Side base, load(request.member("base"), caller, Shape::kStacks));
    PODPROF_ASSIGN(Side next, load(request.member("selection"), caller, Shape::kStacks));
    std::optional<library::Progress> progress;
    for (const Side* side : {&base, &next}) {
      PODPROF_TRY(check_kept(*side, group_by));
      if (const auto& own = side->loaded.progress) {
        const library::Progress other = progress.value_or(library::Progress{});
        progress = {other.done + own->done, other.total + own->total};
      }
    }
    if (!base.loaded.data || !next.loaded.data) return not_yet(progress.value_or(library::Progress{}));
    const auto both = [&]() -> Result<Json> {
      PODPROF_TRY(agree_on_type(*base.loaded.data, *next.loaded.data, base.query, next.query));
      PODPROF_ASSIGN(const Reading before, reading_of(base, group_by));
      PODPROF_ASSIGN(const Reading after, reading_of(next, group_by));
      PODPROF_ASSIGN(Json reply, answer(before, after, request));
      // A summed range does not tell for how long each pod ran.
      if (base.loaded.rolled_up || next.loaded.rolled_up) reply.erase("podSeconds");
      return reply;
    };
    return in_turn([&] { return reply_with(both(), progress); });
  }

  Result<Response> download(Fields& request, const Caller& caller) const {
    const std::vector<std::string> group_by = request.texts("groupBy");
    PODPROF_ASSIGN(const answers::ExportFormat format, answers::find_export_format(request.text("format")));
    formats::Caption caption{.zoom = request.texts("path", answers::kMaxPathLength),
                             .search = request.text("search")};
    PODPROF_TRY(request.check());
    PODPROF_ASSIGN(const Side side, load(request.member("selection"), caller, Shape::kStacks));
    PODPROF_TRY(check_kept(side, group_by));
    if (side.loaded.rolled_up && format.name == "trace") return needs_detail("timeline");
    if (side.loaded.progress) return not_yet(*side.loaded.progress);
    const std::vector<std::string>& sources =
        side.wanted.sources.empty() ? about_.sources : side.wanted.sources;
    return in_turn([&]() -> Result<Response> {
      PODPROF_ASSIGN(const Reading reading, reading_of(side, group_by));
      Response response = json_response({});
      caption.title = absl::StrJoin(sources, ", ");
      // A summed range was cut as it was read, so its query has no range of its own.
      query::Query shown = reading.query;
      if (side.loaded.rolled_up)
        shown.time = {side.loaded.data->start_nanos(), side.loaded.data->end_nanos()};
      caption.selection = answers::describe_selection(shown);
      PODPROF_ASSIGN(response.body, format.write(reading, caption));
      if (const auto warning = format.warning(reading)) response.headers["podprof-warning"] = warning->text();
      response.headers["content-type"] = "application/octet-stream";
      response.headers["content-disposition"] =
          fmt::format("attachment; filename=\"{}{}\"", file_name(sources), format.suffix);
      return response;
    });
  }

 private:
  // Each query takes memory in proportion to its data, so only a few run at once.
  Result<Response> in_turn(const std::function<Result<Response>()>& work) const {
    if (!computing_.try_acquire_for(kLongestQueue))
      return Error{reason::kBusy, "too many queries are waiting", "try again in a moment"};
    const library::Turn turn(computing_);
    return work();
  }

  Result<Side> load(const Json& selection, const Caller& caller, Shape shape) const {
    Fields fields(selection);
    Side side{.wanted = {fields.text("namespace"), fields.texts("sources", 1000), fields.moment("from"),
                         fields.moment("to"), fields.texts("where"), shape},
              .filters = {fields.texts("where"), fields.texts("keepStack"), fields.texts("dropStack"),
                          fields.texts("keepFrame"), fields.texts("dropFrame")},
              .query = {.type = fields.text("type")}};
    for (const std::string& name : fields.texts("presets")) {
      PODPROF_ASSIGN(side.query.presets.emplace_back(), find_preset(about_.presets, name));
    }
    PODPROF_TRY(fields.check());
    // Before loading, so that a mistake shows at once.
    PODPROF_ASSIGN(side.query.filters, parse_filters(side.filters));
    if (side.wanted.ns.empty()) side.wanted.ns = about_.ns;
    if (shape == Shape::kMinutes && filters_stacks(side.query)) side.wanted.shape = Shape::kStacksOverTime;
    PODPROF_ASSIGN(side.loaded, library_.load(side.wanted, caller.permit));
    PODPROF_ASSIGN(query::Filters remaining, query::parse_filters({.where = side.loaded.where}));
    side.query.filters.where = std::move(remaining.where);
    side.query.time = side.loaded.time;
    return side;
  }

  const About& about_;
  library::Library& library_;
  std::counting_semaphore<>& computing_;
};

Result<Json> summary(const Side& side, const Reading& reading, Fields& request) {
  PODPROF_ASSIGN(Json reply, answers::summary(reading, request));
  for (const Json& warning : answers::describe(side.loaded.warnings)) reply["warnings"].push_back(warning);
  reply["live"] = side.loaded.live;
  reply["summed"] = side.loaded.rolled_up;
  if (side.loaded.whole_node) reply["wholeNode"] = true;
  return reply;
}

Result<Json> suggest(const Side& side, const Reading& reading, Fields& request) {
  PODPROF_TRY(check_kept(side, {request.text("attribute")}));
  return answers::suggest(reading, request);
}

Result<Json> series(const Side& side, const Reading& reading, Fields& request) {
  PODPROF_TRY(check_kept(side, request.texts("sumBy")));
  PODPROF_ASSIGN(Json reply, answers::series(reading, request));
  // A summed range has no timeline of any type, and its steps are long enough to need none.
  if (const auto untimed = timeline_warning(reading.selection); untimed && !side.loaded.rolled_up)
    reply["note"] = untimed->message;
  return reply;
}

Result<Json> timeline(const Side& side, const Reading& reading, Fields& request) {
  if (side.loaded.rolled_up) return needs_detail("timeline");
  PODPROF_ASSIGN(Json reply, answers::timeline(reading, request));
  if (side.loaded.whole_node) reply["gapLabel"] = answers::gap_label(true);
  return reply;
}

Result<Json> source(const library::SourceCode& code, const Side& /*side*/, const Reading& reading,
                    Fields& request) {
  const std::string name = request.text("name");
  PODPROF_TRY(request.check());
  query::FunctionSource lines = source_lines(reading.selection, name);
  code.annotate(lines);
  Json reply = answers::header(reading.selection);
  formats::add_source(reply, lines);
  return reply;
}

Queries::Answer plainly(Result<Json> (*answer)(const Reading&, Fields&)) {
  return [answer](const Side&, const Reading& reading, Fields& request) { return answer(reading, request); };
}

}  // namespace

void Api::add_query_routes(library::Library& library) {
  const Queries queries(about_, library, computing_);
  const auto add = [&](const char* route, Queries::Answer answer, Shape shape = Shape::kStacks) {
    routes_[route] = [queries, answer = std::move(answer), shape](Fields& request, const Caller& caller) {
      return queries.ask(request, caller, answer, shape);
    };
  };
  add("summary", summary);
  add("suggest", suggest);
  add("series", series, Shape::kMinutes);
  add("tree", plainly(answers::tree));
  add("functions", plainly(answers::functions));
  add("frame", plainly(answers::frame));
  add("source", std::bind_front(source, about_.source_code));
  add("findings",
      [rules = about_.rules](const Side&, const Reading& reading, Fields& request) -> Result<Json> {
        PODPROF_TRY(request.check());
        Json reply = answers::header(reading.selection);
        PODPROF_ASSIGN(reply["findings"], answers::explain(reading, rules));
        return reply;
      });
  add("threads", plainly(answers::threads));
  add("timeline", timeline);
  add("wakers", plainly(answers::wakers));
  add("leaks", plainly(answers::leaks), Shape::kStacksOverTime);
  routes_["diff/tree"] = [queries](Fields& request, const Caller& caller) {
    return queries.compare(request, caller, answers::diff_tree);
  };
  routes_["diff/functions"] = [queries](Fields& request, const Caller& caller) {
    return queries.compare(request, caller, answers::diff_functions);
  };
  routes_["export"] = [queries](Fields& request, const Caller& caller) {
    return queries.download(request, caller);
  };
}

}  // namespace podprof::server
