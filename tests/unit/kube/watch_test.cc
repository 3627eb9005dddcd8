#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>

#include "common/kube/cache.h"
#include "common/kube/json.h"
#include "common/kube/work_queue.h"
#include "tests/support/scratch_folder.h"

namespace podprof::kube {
namespace {

using ::testing::ElementsAre;
using namespace std::chrono_literals;

struct Thing {
  ObjectMeta meta;
  static Thing from_json(const Json& object) { return {identity_of(object)}; }
};

std::string thing(const char* name, int version, const char* uid = "u") {
  return fmt::format(R"({{"metadata":{{"name":"{}","uid":"{}","resourceVersion":"{}"}}}})", name, uid,
                     version);
}

std::string event(const char* type, const std::string& object) {
  return fmt::format(R"({{"type":"{}","object":{}}})", type, object) + "\n";
}

http::Response page(const std::string& items, int version, const char* more = "") {
  return {200,
          {},
          fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})", version,
                      more, items)};
}

// Gives its answers in order, a few bytes at a time, and asks for a stop when they run out.
struct Script : http::Client {
  Result<http::Response> send(const http::Request& request) override {
    if (answers.empty()) {
      ended.request_stop();
      return Error{"Cancelled"};
    }
    const auto value = [&](const char* name) { return value_of(request.query, name); };
    requests.push_back(request.on_data ? "watch " + value("resourceVersion") : "list" + value("continue"));
    tokens.push_back(value_of(request.headers, "authorization"));
    Result<http::Response> answer = answers.front();
    answers.pop_front();
    if (!answer || !answer->ok() || !request.on_data) return answer;
    for (size_t at = 0; at < answer->body.size() && request.on_data(answer->body.substr(at, 7));) at += 7;
    return http::Response{200};
  }

  std::deque<Result<http::Response>> answers;
  std::vector<std::string> requests;
  std::vector<std::string> tokens;
  std::stop_source ended;
};

class Watching : public ::testing::Test {
 protected:
  void play(std::deque<Result<http::Response>> answers) {
    script->answers = std::move(answers);
    reflect(client, {kPods}, cache, script->ended.get_token(), {.first_retry = 1ms, .longest_retry = 1ms});
  }

  testing::ScratchFolder folder;
  Script* script = new Script;
  Client client{std::unique_ptr<Script>(script), {}};
  std::vector<std::string> changes;
  Cache<Thing> cache{[this](const Thing* before, const Thing* after) {
    changes.push_back(after == nullptr ? "-" + before->meta.name
                                       : (before == nullptr ? "+" : "~") + after->meta.name);
  }};
};

TEST_F(Watching, ListsEveryPageAndWatchesFromTheListsVersion) {
  play({page(thing("a", 1), 5, " 2"), page(thing("b", 2), 5),
        http::Response{200,
                       {},
                       event("MODIFIED", thing("a", 6)) + event("DELETED", thing("b", 7)) +
                           event("BOOKMARK", thing("", 10))},
        http::Response{200}});
  EXPECT_THAT(script->requests, ElementsAre("list", "list 2", "watch 5", "watch 10"));
  EXPECT_THAT(changes, ElementsAre("+a", "+b", "~a", "-b"));
}

TEST_F(Watching, DoesNotListAgainAfterThrottlingSilenceOrGarbage) {
  play({page("", 5), http::Response{429}, Error{"Timeout"},
        http::Response{200, {}, event("ERROR", R"({"code":429})")}, http::Response{200, {}, "{\"type\": \n"},
        http::Response{200, {}, std::string(100'000, '[') + "\n"}});
  EXPECT_THAT(script->requests, ElementsAre("list", "watch 5", "watch 5", "watch 5", "watch 5", "watch 5"));
}

TEST_F(Watching, ListsAgainAfterEveryShapeOfExpiry) {
  const char* too_large = R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})";
  play({page("", 1), http::Response{410}, page("", 2),
        http::Response{200, {}, event("ERROR", R"({"code":410})")}, page("", 3),
        http::Response{504, {}, too_large}, page(thing("abandoned", 1), 4, " 2"), http::Response{410},
        page("", 5)});
  EXPECT_THAT(script->requests,
              ElementsAre("list", "watch 1", "list", "watch 2", "list", "watch 3", "list", "list 2", "list"));
  EXPECT_THAT(changes, ElementsAre());
}

TEST_F(Watching, ANewListAnnouncesWhatVanishedOrWasMadeAgain) {
  play({page(thing("again", 1) + "," + thing("gone", 2) + "," + thing("same", 3), 5), http::Response{410},
        page(thing("again", 8, "new") + "," + thing("same", 3), 9)});
  EXPECT_THAT(changes, ElementsAre("+again", "+gone", "+same", "-gone", "-again", "+again"));
}

TEST_F(Watching, OurOwnWriteIsNeitherUndoneByALateEventNorRevivedAfterItsDeletion) {
  const auto json = [](const std::string& text) { return parse_json(text).value(); };
  play({page(thing("a", 1), 5)});
  cache.note_written(json(thing("a", 10)));
  cache.watched(WatchEvent::kChanged, json(thing("a", 9)));
  EXPECT_EQ(cache.find("a")->meta.resource_version, "10");
  cache.watched(WatchEvent::kDeleted, json(thing("a", 12)));
  cache.note_written(json(thing("a", 11)));
  EXPECT_EQ(cache.find("a"), nullptr);
}

TEST_F(Watching, ObeysRetryAfterButNotForEver) {
  script->answers = {http::Response{429, {{"retry-after", "0"}}}, http::Response{200, {}, "{}"},
                     http::Response{429, {{"retry-after", "3600"}}}};
  EXPECT_TRUE(client.get(kPods, "shop", "web"));
  EXPECT_EQ(client.get(kPods, "shop", "web").error().kind, ErrorKind::kRetry);
}

TEST_F(Watching, ReadsTheTokenAgainAfterARefusalAndKeepsItIfTheFileIsGone) {
  auto* answers = new Script;
  Client renewing(std::unique_ptr<Script>(answers), {.tokens = file_token(folder / "token")});
  const http::Response fine{200, {}, "{}"};
  answers->answers = {fine, http::Response{401}, fine, http::Response{401}, http::Response{401}};
  ASSERT_TRUE(write_file(folder / "token", "old\n"));
  EXPECT_TRUE(renewing.get(kPods, "shop", "web"));
  ASSERT_TRUE(write_file(folder / "token", "new\n"));
  EXPECT_TRUE(renewing.get(kPods, "shop", "web"));
  std::filesystem::remove(folder / "token");
  EXPECT_EQ(renewing.get(kPods, "shop", "web").error().code, 401);
  EXPECT_THAT(answers->tokens,
              ElementsAre("Bearer old", "Bearer old", "Bearer new", "Bearer new", "Bearer new"));
}

TEST(WorkQueue, RunsAKeyOnceAtItsEarliestTimeAndRetriesFailures) {
  WorkQueue queue;
  queue.add("never", 1h);
  queue.add("first", 1h);
  queue.add("first");
  queue.add("first", 1h);
  queue.add("flaky");
  std::vector<std::string> seen;
  std::stop_source stop;
  const auto reconcile = [&](const std::string& key) -> Result<Revisit> {
    seen.push_back(key);
    if (seen.size() == 2) return Error{"Flaky"};
    if (seen.size() == 4) stop.request_stop();
    return seen.size() == 3 ? Revisit(1ms) : Revisit();
  };
  queue.run(reconcile, stop.get_token());
  EXPECT_THAT(seen, ElementsAre("first", "flaky", "flaky", "flaky"));
}

TEST(LabelSelector, HasKubernetesMeanings) {
  const auto matches = [](const char* op, const StringMap& labels) {
    return LabelSelector{{}, {{"tier", op, {"web", "api"}}}}.matches(labels);
  };
  EXPECT_TRUE(matches("In", {{"tier", "api"}}));
  EXPECT_FALSE(matches("In", {}));
  EXPECT_TRUE(matches("NotIn", {}));
  EXPECT_FALSE(matches("NotIn", {{"tier", "web"}}));
  EXPECT_TRUE(matches("Exists", {{"tier", ""}}));
  EXPECT_FALSE(matches("DoesNotExist", {{"tier", ""}}));
  EXPECT_FALSE((LabelSelector{{{"tier", ""}}}.matches({})));
}

TEST(Clip, CutsBetweenCharactersAndMendsBrokenText) {
  EXPECT_EQ(clip("short", 5), "short");
  EXPECT_EQ(clip("aéééé", 7), "aé...");
  EXPECT_EQ(clip("a\xff\xc3", 10), "a??");
}

}  // namespace
}  // namespace podprof::kube
