#include "node-agent/processes/binary_cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>

namespace podprof::agent {
namespace {

// A capture that has this program among its files.
struct Session {
  Session(const std::shared_ptr<RulesByFile>& rules, const std::string& tenant)
      : binaries({}, rules),
        binary(binaries.open(FoundFile::from_handle(UniqueFd(open("/proc/self/exe", O_PATH))).value(),
                             {.path = "/main"})) {
    binaries.share(*binary, tenant);
  }

  [[nodiscard]] const Rule* rule() const {
    return &binary->rules().rule_at(binary->elf().entry_point(), false);
  }

  BinaryCache binaries;
  std::shared_ptr<Binary> binary;
};

TEST(BinaryCache, SessionsShareAFilesRulesWithinATenantOnly) {
  const auto rules = std::make_shared<RulesByFile>();
  const Session first(rules, "shop");
  EXPECT_EQ(Session(rules, "shop").rule(), first.rule());
  EXPECT_NE(Session(rules, "bank").rule(), first.rule());
  EXPECT_NE(Session(rules, "").rule(), Session(rules, "").rule());
  EXPECT_NE(Session(rules, "shop").binary->names(), first.binary->names());
}

TEST(BinaryCache, ARuleInUseOutlastsAnotherSessionsDroppingOfItsCaches) {
  const auto rules = std::make_shared<RulesByFile>();
  Session busy(rules, "shop");
  Session short_of_memory(rules, "shop");
  const Rule* in_use = busy.rule();
  short_of_memory.binaries.drop_caches();
  EXPECT_NE(short_of_memory.rule(), in_use);
  EXPECT_EQ(busy.rule(), in_use);

  busy.binaries.check_files();
  EXPECT_EQ(busy.rule(), short_of_memory.rule());
}

TEST(BinaryCache, RulesGoWithTheirLastSession) {
  const auto rules = std::make_shared<RulesByFile>();
  auto session = std::make_unique<Session>(rules, "shop");
  const std::weak_ptr<SharedRules> held = rules->of("shop", session->binary->identity);
  EXPECT_FALSE(held.expired());
  session.reset();
  EXPECT_TRUE(held.expired());
}

}  // namespace
}  // namespace podprof::agent
