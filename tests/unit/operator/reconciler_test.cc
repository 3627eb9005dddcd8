#include <gmock/gmock.h>

#include "operator/sessions/session_reconciler.h"
#include "operator/sessions/session_status.h"
#include "tests/unit/operator/recorded_effects.h"

// The order of a session's effects, and what follows when one fails. session_test.cc has the decisions.
namespace podprof::control {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Names = std::vector<std::string>;

class ReconcilerTest : public OperatorTest {
 protected:
  ReconcilerTest() {
    config.agent_pod = "{}";
    add_pod("node1");
  }

  void add_node(const std::string& name, const kube::Json& spec = {}) {
    effects.put(cluster.nodes, {{"metadata", {{"name", name}, {"uid", name}}},
                                {"spec", spec},
                                {"status", R"({"conditions": [{"type": "Ready", "status": "True"}]})"_json}});
  }

  // On a node of its own, whose name it shares.
  void add_pod(const std::string& node) {
    add_node(node);
    kube::Json pod = R"({"metadata": {"namespace": "shop", "labels": {"app": "web"}},
        "spec": {"containers": [{"name": "main"}]},
        "status": {"containerStatuses": [{"name": "main", "containerID": "id", "state": {"running": {}}}]}})"_json;
    pod["metadata"]["name"] = pod["spec"]["nodeName"] = node;
    effects.put(cluster.pods, pod);
  }

  // A second later, which is past the pause between two passes.
  Result<kube::Revisit> pass(const std::string& key = kKey) {
    effects.time += 1s;
    return reconciler->reconcile(key);
  }

  // The effects of as many passes as have any.
  Names settle(const std::string& key = kKey) {
    Names all;
    for (int passes = 0; passes < 10; ++passes) {
      EXPECT_TRUE(pass(key));
      const Names done = effects.take();
      if (done.empty()) return all;
      all.insert(all.end(), done.begin(), done.end());
    }
    return {"never settles"};
  }

  [[nodiscard]] api::NodeCapture capture(int64_t run = 1, const std::string& node = "node1") const {
    return cluster.captures.find("podprof-system/" + capture_name({"shop", "web", "uid", run}, node))
        ->whole();
  }
  [[nodiscard]] api::RunRecordSpec record() const {
    return cluster.record_of({"shop", "web", "uid", 1})->spec;
  }
  [[nodiscard]] std::string standing() const {
    return session().status.phase + " " + summary_of(session().status).reason;
  }

  void agent(const char* phase, const std::function<void(api::CaptureStatus&)>& more = {}) {
    api::NodeCapture reported = capture();
    api::CaptureStatus& status = reported.status;
    status.phase = phase;
    if (status.start_time == kube::kNoTime) status.start_time = effects.time;
    status.covered_until = effects.time;
    status.config_map_bytes = 5000;
    status.tally = {.quality = {.samples = 100}, .artifact_count = 1, .artifacts = {{.name = "result"}}};
    if (more) more(status);
    effects.put(reported);
  }

  void start() {
    settle();
    agent("Running");
    settle();
    ASSERT_EQ(standing(), "Running Capturing");
  }

  std::optional<SessionReconciler> reconciler{std::in_place, cluster, effects};
};

TEST_F(ReconcilerTest, ARunIsNumberedAndItsStoreIsOnRecordBeforeAnAgentHearsOfIt) {
  ASSERT_TRUE(pass());
  EXPECT_THAT(effects.take(), ElementsAre("write status"));
  EXPECT_EQ(session().status.run, 1);
  ASSERT_TRUE(pass());
  EXPECT_THAT(effects.take(), ElementsAre("create record", "create capture", "write status"));
  EXPECT_THAT(record().stores, ElementsAre(api::StoreRef{.name = "configmap"}));
  EXPECT_GT(capture().spec.output.granted_bytes, 0);
}

TEST_F(ReconcilerTest, AFinishedRunLeavesOnlyItsRecordAndOneEventForEachStep) {
  start();
  agent("Succeeded");
  EXPECT_THAT(settle(), ElementsAre("write status", "update record", "remove capture"));
  EXPECT_TRUE(record().closed());
  EXPECT_EQ(record().retired_bytes, 5000);
  EXPECT_THAT(effects.events,
              ElementsAre("Normal Accepted", "Normal AgentStarting", "Normal Capturing", "Normal Completed"));
}

TEST_F(ReconcilerTest, ANewOperatorChangesNothing) {
  start();
  reconciler.emplace(cluster, effects);
  EXPECT_THAT(settle(), IsEmpty());
}

TEST_F(ReconcilerTest, AStopIsRecordedBeforeAnAgentHearsOfIt) {
  start();
  edit([](auto& spec) { spec.stop = true; });
  effects.faults["write status"] = {.code = 409};
  EXPECT_FALSE(pass());
  EXPECT_FALSE(capture().spec.stop);
  EXPECT_THAT(settle(), ElementsAre("write status", "update capture"));
  EXPECT_TRUE(capture().spec.stop);
}

// Each effect of a whole run fails once, and the operator dies there.
class FaultTest : public ReconcilerTest, public ::testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(EachEffect, FaultTest,
                         ::testing::Values("write status", "create record", "create capture",
                                           "update capture", "update record", "remove capture"));

TEST_P(FaultTest, TheRunEndsAsIfNothingHadHappened) {
  effects.faults[GetParam()] = {.code = 500};
  const auto go_on = [&] {
    for (int passes = 0; passes < 5; ++passes) {
      if (!pass()) reconciler.emplace(cluster, effects);
      EXPECT_LE(cluster.captures.with_prefix().size(), cluster.records.with_prefix().size());
    }
  };
  go_on();
  agent("Running");
  edit([](auto& spec) { spec.stop = true; });
  go_on();
  agent("Succeeded");
  go_on();
  EXPECT_THAT(effects.faults, IsEmpty());
  EXPECT_EQ(standing(), "Succeeded Stopped");
  EXPECT_EQ(session().status.run, 1);
  EXPECT_EQ(record().retired_bytes, 5000);
  EXPECT_THAT(cluster.captures.with_prefix(), IsEmpty());
}

TEST_F(ReconcilerTest, AnOutageOfTheApiServerIsNotHeldAgainstAgentsButAWebhooksRefusalIs) {
  start();
  for (const auto& [code, expected] :
       {std::pair(503, "Running Capturing"), {400, "PartiallySucceeded AgentLost"}}) {
    effects.time += 1h;
    effects.faults["write status"] = {.code = code};
    EXPECT_FALSE(pass());
    settle();
    EXPECT_EQ(standing(), expected);
  }
}

TEST_F(ReconcilerTest, ASupersededRunDeliversItsLastWindowWhileTheNextBegins) {
  start();
  edit([](auto& spec) { spec.run_key = "again"; });
  settle();
  EXPECT_TRUE(capture(1).spec.stop);
  EXPECT_FALSE(capture(2).spec.stop || record().closed());
  agent("Succeeded");
  EXPECT_THAT(settle(), ElementsAre("update record", "remove capture"));
}

TEST_F(ReconcilerTest, ASupersededRunIsNotWaitedForWithoutEnd) {
  start();
  edit([](auto& spec) { spec.run_key = "again"; });
  settle();
  effects.time += 10min;
  settle();
  EXPECT_FALSE(record().closed());
  effects.time += 1min;
  settle();
  EXPECT_TRUE(record().closed());
}

TEST_F(ReconcilerTest, ADeletedSessionsCaptureEndsAtOnce) {
  start();
  delete_session();
  EXPECT_THAT(settle(), ElementsAre("update record", "remove capture"));
}

TEST_F(ReconcilerTest, ADeletedSessionThatRetainsItsResultsGetsItsLastWindow) {
  edit([](auto& spec) { spec.output.deletion_policy = "Retain"; });
  start();
  delete_session();
  EXPECT_THAT(settle(), ElementsAre("update capture"));
  agent("Succeeded");
  EXPECT_THAT(settle(), ElementsAre("update record", "remove capture"));
}

TEST_F(ReconcilerTest, ARunThatNeverBeganHasNoStoreToSweep) {
  settle();
  effects.time += 6min;
  settle();
  EXPECT_EQ(effects.events.back(), "Warning AgentStartTimeout");
  EXPECT_THAT(record().stores, IsEmpty());
}

TEST_F(ReconcilerTest, ANewStoreIsOnRecordFirstAndTheStatusNamesNoSecret) {
  start();
  edit([](auto& spec) { spec.output.store = "bucket"; });
  EXPECT_THAT(settle(), ElementsAre("update record", "update capture", "write status"));
  EXPECT_EQ(record().stores.at(1), bucket);
  EXPECT_EQ(session().status.artifacts.stores.at(1), (api::StoreRef{bucket.name, bucket.s3}));
}

TEST_F(ReconcilerTest, ResultsAreMarkedExpiredOnceTheirRecordHasGone) {
  start();
  agent("Succeeded");
  settle();
  EXPECT_FALSE(session().status.artifacts.expired);
  cluster.records.note_deleted(cluster.records.with_prefix().at(0)->meta);
  settle();
  EXPECT_TRUE(session().status.artifacts.expired);
  EXPECT_THAT(session().status.artifacts.items, IsEmpty());
}

TEST_F(ReconcilerTest, ASessionIsDeletedAfterItsTimeToLive) {
  edit([](auto& spec) { spec.ttl_after_finished = 1h; });
  start();
  agent("Succeeded");
  settle();
  const Time due = session().status.completion_time + 1h;
  const kube::Revisit revisit = pass().value();
  EXPECT_EQ(revisit, due - effects.time);
  effects.time = due;
  effects.faults["remove session"] = {.code = 500};
  EXPECT_FALSE(pass());
  EXPECT_THAT(settle(), ElementsAre("remove session"));
}

TEST_F(ReconcilerTest, ASessionWaitsForItsTurn) {
  config.limits.max_concurrent_sessions = 1;
  start();
  effects.put(
      api::ProfileSession{{.ns = "shop", .name = "next", .uid = "next", .generation = 1}, session().spec});
  settle("shop/next");
  EXPECT_EQ(effects.events.back(), "Warning TooManySessions");
  agent("Succeeded");
  settle();
  EXPECT_THAT(settle("shop/next"), Contains("create capture"));
}

TEST_F(ReconcilerTest, ASessionOnManyNodesTakesTurnsWithTheOthers) {
  for (int n = 2; n <= 150; ++n) add_pod("node" + std::to_string(n));
  ASSERT_TRUE(pass() && pass());
  EXPECT_EQ(cluster.captures.with_prefix().size(), 100);
  EXPECT_EQ(reconciler->reconcile(kKey).value(), 500ms);
  EXPECT_EQ(cluster.captures.with_prefix().size(), 100);
  ASSERT_TRUE(pass());
  EXPECT_EQ(cluster.captures.with_prefix().size(), 150);
}

TEST_F(ReconcilerTest, TheTotalsOfManyNodesAreThoseOfAllTheirLists) {
  constexpr int kNodes = 60;
  for (int n = 2; n <= kNodes; ++n) add_pod("node" + std::to_string(n));
  settle();
  api::Tally all;
  for (int n = 1; n <= kNodes; ++n) {
    const std::string node = "node" + std::to_string(n);
    const int rank = n * 37 % kNodes;
    api::NodeCapture reported = capture(1, node);
    reported.status = {.phase = "Running", .start_time = effects.time, .covered_until = effects.time};
    // Each node's own function is far hotter there than the one that they all have.
    reported.status.tally = {
        .quality = {.samples = 100},
        .total_value = 100,
        .self_values = {{"common", 2}, {node, 98}},
        .processes = {{.node = node, .name = "web", .samples = static_cast<uint64_t>(rank + 1)}},
        .artifact_count = 1,
        .artifacts = {{.name = node, .start_time = effects.time - (rank * 1s)}}};
    all += reported.status.tally;
    effects.put(reported);
  }
  settle();
  all.trim();
  EXPECT_EQ(session().status.samples, 100 * kNodes);
  EXPECT_EQ(session().status.top_functions.at(0).name, "common");
  EXPECT_EQ(session().status.processes, all.processes);
  EXPECT_EQ(session().status.artifacts.items, all.artifacts);
}

TEST_F(ReconcilerTest, AGrantGrowsUntilATimedSessionsBudgetIsSpent) {
  config.limits.config_map_bytes_per_session = 1'000'000;
  start();
  agent("Running", [](auto& status) { status.wanted_bytes = 600'000; });
  settle();
  EXPECT_GE(capture().spec.output.granted_bytes, 600'000);
  EXPECT_FALSE(capture().spec.output.exhausted);
  agent("Running", [](auto& status) { status.wanted_bytes = 1'000'001; });
  settle();
  EXPECT_TRUE(capture().spec.output.exhausted);
}

TEST_F(ReconcilerTest, AContinuousSessionDropsItsOldestWindowsForTheNext) {
  config.limits.config_map_bytes_per_session = 20'000;
  edit([](auto& spec) { spec.duration = api::kContinuous; });
  start();
  for (int window = 0; window < 2; ++window, effects.time += 1s) add_artifact("configmap", 5000 - 1024);
  agent("Running", [](auto& status) {
    status.config_map_bytes = 10'000;
    status.wanted_bytes = 21'000;
  });
  effects.stores["configmap"].down = true;
  EXPECT_FALSE(pass());
  EXPECT_EQ(capture().spec.output.granted_bytes, 10'000);
  effects.stores["configmap"].down = false;
  settle();
  ASSERT_EQ(effects.stores["configmap"].artifacts.size(), 1);
  EXPECT_EQ(effects.stores["configmap"].artifacts[0].name, "2");
  EXPECT_GE(capture().spec.output.granted_bytes, 21'000);
}

TEST_F(ReconcilerTest, AForgottenNodesBytesAreCountedOnceEvenIfItsCaptureStaysAWhile) {
  edit([](auto& spec) { spec.duration = api::kContinuous; });
  start();
  cluster.nodes.note_deleted(cluster.node("node1")->meta);
  settle();
  effects.time += 169h;
  effects.faults["remove capture"] = {.code = 500};
  EXPECT_FALSE(pass());
  EXPECT_THAT(settle(), Contains("remove capture"));
  EXPECT_EQ(record().retired_bytes, 5000);
}

TEST_F(ReconcilerTest, AWorkloadWithNoPodsIsLookedUpToSayWhy) {
  edit([](auto& spec) { spec.target = {.workload = api::WorkloadRef{"Deployment", "cart"}}; });
  for (const auto& [replicas, words] :
       {std::pair<Result<int64_t>, const char*>(0, "Deployment cart has 0 replicas"),
        {Error{.code = 404}, "there is no Deployment cart in namespace shop"},
        {Error{.code = 403}, "no pod in namespace shop belongs to"}}) {
    effects.replicas = replicas;
    settle();
    EXPECT_EQ(standing(), "Pending NoMatchingPods");
    EXPECT_THAT(summary_of(session().status).message, HasSubstr(words));
  }
}

TEST_F(ReconcilerTest, ANodeIsDrainedFromItsAgentsEvictionUntilItIsUncordoned) {
  kube::Json pod = R"({"metadata": {"namespace": "podprof-system", "name": "agent", "uid": "agent",
      "labels": {"app.kubernetes.io/name": "podprof", "app.kubernetes.io/component": "agent"}},
      "spec": {"nodeName": "node1"}})"_json;
  effects.put(cluster.pods, pod);
  add_node("node1", {{"unschedulable", true}});
  EXPECT_FALSE(cluster.is_drained("node1"));
  pod["metadata"]["deletionTimestamp"] = kube::format_time(effects.time);
  effects.put(cluster.pods, pod);
  EXPECT_FALSE(cluster.is_drained("node1")) << "the operator itself removes an idle agent";
  pod["status"] =
      R"({"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}]})"_json;
  effects.put(cluster.pods, pod);
  cluster.pods.note_deleted(cluster.agents_on("node1").at(0)->meta);
  EXPECT_TRUE(cluster.is_drained("node1"));
  add_node("node1");
  add_node("node1", {{"unschedulable", true}});
  EXPECT_FALSE(cluster.is_drained("node1"));
}

TEST_F(ReconcilerTest, AnOperatorThatMissedTheEvictionKnowsByTheAgentsLastReport) {
  start();
  agent("Pending", [](auto& status) { status.reason = "AgentStopped"; });
  EXPECT_FALSE(cluster.is_drained("node1"));
  for (const char* key :
       {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}) {
    kube::Json spec;
    spec["taints"][0]["key"] = key;
    add_node("node1", spec);
    EXPECT_TRUE(cluster.is_drained("node1")) << key;
  }
  edit([](auto& spec) { spec.run_key = "again"; });
  settle();
  EXPECT_TRUE(record().closed()) << "nobody is there to deliver more";
}

}  // namespace
}  // namespace podprof::control
