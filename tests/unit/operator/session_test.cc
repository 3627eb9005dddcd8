#include <gmock/gmock.h>

#include "common/base/file.h"
#include "common/kube/json.h"
#include "operator/sessions/labels.h"
#include "operator/sessions/session_plan.h"
#include "operator/sessions/session_status.h"
#include "operator/sessions/targets.h"
#include "operator/storage/budget.h"
#include "tests/unit/operator/world.h"

namespace podprof::control {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Time kStart{1'000'000s};

// Plays the operator and the agents for one session, on a clock of its own.
class SessionTest : public ::testing::Test {
 protected:
  SessionTest() {
    world.add_pod("a", "node1");
    world.add_pod("b", "node2");
    session.spec.target.selector.match_labels = {{"app", "web"}};
    session.status = begin_run(session, kStart);
  }

  // "Phase Reason" once the plans have settled at so long after the start.
  std::string at(std::chrono::seconds elapsed) {
    now = kStart + elapsed;
    for (int pass = 0; pass < 5; ++pass) {
      RunFacts facts{session, config, world, {}, 0, now, observing_since};
      for (const auto& [node, capture] : captures)
        facts.captures.push_back(std::make_shared<api::NodeCapture>(capture));
      const RunPlan plan = plan_run(facts);
      revisit_at = plan.revisit_at;
      if (plan.status == session.status && plan.create.empty() && plan.update.empty() &&
          plan.forget.empty()) {
        expect_consistent_conditions();
        return session.status.phase + " " + summary_of(session.status).reason;
      }
      session.status = plan.status;
      if (plan.status.finished()) continue;
      for (const auto& spec : plan.create) captures[spec.node_name] = {{.creation_time = now}, spec};
      for (const auto& capture : plan.update) captures[capture.spec.node_name].spec = capture.spec;
      for (const auto& capture : plan.forget) captures.erase(capture->spec.node_name);
    }
    return "never settles";
  }

  void expect_consistent_conditions() const {
    const auto holds = [&](const char* type) {
      return kube::find_condition(session.status.conditions, type)->holds();
    };
    EXPECT_EQ(holds("Ready") + holds("Reconciling") + holds("Stalled"), 1);
    EXPECT_EQ(holds("Finished"), session.status.finished());
    EXPECT_NE(summary_of(session.status).reason, "");
  }

  void agent(const std::string& node, const char* phase, const char* reason = "") {
    api::CaptureStatus& status = captures.at(node).status;
    if (status.start_time == kube::kNoTime) status.start_time = now;
    status.phase = phase;
    status.reason = reason;
    status.covered_until = now;
    status.tally.quality.samples = 100;
  }

  void start_both() {
    ASSERT_EQ(at(0s), "Pending AgentStarting");
    agent("node1", "Running");
    agent("node2", "Running");
    ASSERT_EQ(at(0s), "Running Capturing");
  }

  // Both nodes report success at the run's end, each with so many samples and such a gap from its start.
  std::string end_with(uint64_t samples, std::chrono::seconds gap, const char* why = "AgentRestarted") {
    start_both();
    at(60s);
    for (const char* node : {"node1", "node2"}) {
      agent(node, "Succeeded");
      captures[node].status.tally = {.quality = {.samples = samples, .lost = lost}};
      if (gap > 0s) captures[node].status.tally.add_gaps({{node, kStart, kStart + gap, why}});
    }
    return at(60s);
  }

  [[nodiscard]] std::string message() const { return summary_of(session.status).message; }

  std::set<std::string> chosen(int64_t limit, const std::set<std::string>& captured = {}) const {
    std::set<std::string> names;
    for (const auto& [node, place] : resolve_targets(session, world, limit, [&] { return captured; }).nodes) {
      for (const auto& target : work_on(place, session.spec.target, world).targets)
        names.insert(target.labels.at("k8s.pod.name"));
    }
    return names;
  }

  World world;
  Config config{.install_namespace = "podprof-system"};
  api::ProfileSession session{.meta = {.ns = "shop", .name = "web", .uid = "uid", .generation = 1}};
  std::map<std::string, api::NodeCapture> captures;
  Time now;
  Time observing_since = kStart;
  Time revisit_at;
  std::map<std::string, uint64_t> lost;
};

TEST_F(SessionTest, ASlowAgentGetsItsFullTimeAndALateNodeEndsWithTheRun) {
  at(0s);
  agent("node1", "Running");
  world.add_pod("c", "node3");
  at(30s);
  EXPECT_EQ(captures["node2"].spec.end_time, kube::kNoTime);
  EXPECT_EQ(captures["node3"].spec.end_time, kStart + 60s);
  agent("node1", "Succeeded");
  EXPECT_EQ(at(70s), "Running AgentStarting");
  agent("node2", "Succeeded");
  EXPECT_EQ(at(130s), "PartiallySucceeded JoinedTooLate");
  EXPECT_THAT(session.status.quality->gaps,
              ElementsAre(api::Gap{"node3", kStart + 30s, kStart + 60s, "JoinedTooLate"}));
}

TEST_F(SessionTest, ANodeThatJoinsInTheLastSecondsIsNotCountedAndSpoilsNothing) {
  start_both();
  world.add_pod("c", "node3");
  at(50s);
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  EXPECT_EQ(at(60s), "Succeeded Completed");
  EXPECT_THAT(message(), HasSubstr("on 2 nodes, with the gaps"));
  EXPECT_EQ(session.status.nodes.items.front().reason, "JoinedTooLate");
}

TEST_F(SessionTest, ABrokenAgentDoesNotHoldUpTheOthersResults) {
  world.agent_problems["node2"] = {"AgentImagePullFailed", "no such image"};
  EXPECT_EQ(at(0s), "Pending AgentImagePullFailed");
  agent("node1", "Running");
  EXPECT_EQ(at(1s), "Running Capturing");
  EXPECT_THAT(summary_of(session.status).message, HasSubstr("on node2: no such image"));
  agent("node1", "Succeeded");
  EXPECT_EQ(at(60s), "PartiallySucceeded AgentImagePullFailed");
}

TEST_F(SessionTest, AgentsThatNeverReportFailAtTheStartDeadline) {
  at(0s);
  EXPECT_EQ(at(300s), "Pending AgentStarting");
  EXPECT_EQ(revisit_at, kStart + 301s);
  EXPECT_EQ(at(301s), "Failed AgentStartTimeout");
}

TEST_F(SessionTest, ANodeThatIsNotReadyIsGivenUpOnlyAfterTheRun) {
  start_both();
  world.nodes["node2"].ready = false;
  agent("node1", "Succeeded");
  EXPECT_EQ(at(69s), "Running NodeLost");
  EXPECT_EQ(at(70s), "PartiallySucceeded NodeLost");
  EXPECT_THAT(session.status.quality->gaps, ElementsAre(api::Gap{"node2", kStart, kStart + 60s, "NodeLost"}));
}

TEST_F(SessionTest, SilenceDuringOurOwnAbsenceIsNotHeldAgainstAgents) {
  start_both();
  observing_since = kStart + 1h;
  EXPECT_EQ(at(1h), "Running Capturing");
  EXPECT_EQ(at(1h + 2min), "PartiallySucceeded AgentLost");
}

TEST_F(SessionTest, AnAgentWithABacklogIsWaitedForLonger) {
  start_both();
  agent("node1", "Succeeded");
  agent("node2", "Running", "StoreUnavailable");
  EXPECT_EQ(at(11min), "Running StoreUnavailable");
  EXPECT_EQ(at(12min), "PartiallySucceeded StoreUnavailable");
}

TEST_F(SessionTest, AnAgentThatIsCatchingUpIsWaitedForLongerStill) {
  start_both();
  agent("node1", "Succeeded");
  agent("node2", "Running", "CatchingUp");
  EXPECT_EQ(at(20min), "Running CatchingUp");
}

TEST_F(SessionTest, WindowsThatWereDroppedAreNotBlamedOnIdleness) {
  start_both();
  for (const char* node : {"node1", "node2"}) {
    agent(node, "Succeeded");
    captures[node].status.tally = {.gaps = {{node, kStart, kStart + 60s, "SpoolFailed"}}};
  }
  EXPECT_EQ(at(60s), "Failed SpoolFailed");
}

TEST_F(SessionTest, ARunThatLostEverythingHasFailed) {
  EXPECT_EQ(end_with(0, 60s), "Failed AgentRestarted");
  EXPECT_THAT(message(), HasSubstr("60.0 s of 60.0 s are missing, as the agent was restarted: see"));
  EXPECT_EQ(session.status.nodes.failed, 2);
}

TEST_F(SessionTest, WithAnyGapNobodyKnowsThatTheTargetsWereIdle) {
  EXPECT_EQ(end_with(0, 2s), "Failed AgentRestarted");
}

TEST_F(SessionTest, ALargeGapIsAPartialSuccess) {
  EXPECT_EQ(end_with(100, 7s), "PartiallySucceeded AgentRestarted");
  EXPECT_EQ(session.status.nodes.items.front().reason, "AgentRestarted");
}

TEST_F(SessionTest, ASmallGapIsOnlyStated) {
  EXPECT_EQ(end_with(100, 5s), "Succeeded Completed");
  EXPECT_THAT(message(), HasSubstr("status.quality.gaps"));
}

TEST_F(SessionTest, APauseIsNoLoss) { EXPECT_EQ(end_with(100, 50s, "Paused"), "Succeeded Completed"); }

TEST_F(SessionTest, AGapIsWeighedAgainstTheTimeThatTheNodeHadTargets) {
  start_both();
  world.pods.erase("b");
  at(8s);
  at(60s);
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  captures["node2"].status.tally.add_gaps({{"node2", kStart, kStart + 4s, "AgentRestarted"}});
  EXPECT_EQ(at(60s), "PartiallySucceeded AgentRestarted");
  EXPECT_THAT(message(), HasSubstr("4.0 s of 8.0 s"));
}

TEST_F(SessionTest, ManyLostSamplesAreAPartialSuccess) {
  lost = {{"RingFull", 90}, {"TooManyThreads", 10}};
  EXPECT_EQ(end_with(100, 0s), "PartiallySucceeded SamplesLost");
  EXPECT_THAT(message(), HasSubstr("200 of 400 samples were lost, most to RingFull"));
}

TEST_F(SessionTest, ARunWhoseEverySampleWasLostHasFailed) {
  lost = {{"WindowNotEncoded", 1}};
  EXPECT_EQ(end_with(0, 0s), "Failed SamplesLost");
}

TEST_F(SessionTest, TargetsThatEndedAreNotCalledIdle) {
  start_both();
  world.pods.clear();
  at(1s);
  for (auto& [node, capture] : captures) capture.status = {.phase = "Idle", .start_time = kStart};
  EXPECT_EQ(at(60s), "Succeeded NoSamples");
  EXPECT_THAT(message(), HasSubstr("the targets ended"));
}

TEST_F(SessionTest, AShareIsNotRoundedUpToTheWhole) {
  start_both();
  captures["node1"].status.tally.quality = {
      .samples = 100'000, .complete_stacks = 99'999, .frames = 5, .named_frames = 5};
  captures["node2"].status.tally = {};
  at(1s);
  EXPECT_EQ(session.status.quality->complete_stacks, 0.9999);
  EXPECT_EQ(session.status.quality->named_frames, 1);
}

TEST_F(SessionTest, AContinuousSessionIsNotReadyOnceItsAgentsWindowsAreOverdue) {
  session.spec.duration = api::kContinuous;
  start_both();
  for (auto& [node, capture] : captures) capture.status.window_end = kStart + 1h;
  EXPECT_EQ(at(1h), "Running Capturing");
  EXPECT_EQ(revisit_at, kStart + 1h + 2min);
  EXPECT_EQ(at(1h + 2min), "Running AgentLost");
}

TEST_F(SessionTest, PodsThatWereLeftOutAreStillStatedAfterAStop) {
  world.add_pod("private", "node1").meta.annotations[api::kOptOutAnnotation] = "true";
  start_both();
  session.spec.stop = true;
  at(1s);
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  EXPECT_EQ(at(2s), "Succeeded Stopped");
  EXPECT_EQ(session.status.quality->notices.at(0).reason, "OptedOut");
  EXPECT_THAT(message(), HasSubstr("some targets were left out"));
}

TEST_F(SessionTest, ANodeThatWaitsForRoomGetsItsFullTimeUntilTheStartDeadline) {
  at(0s);
  agent("node1", "Succeeded");
  captures["node2"].status = {.phase = "Pending", .reason = "AgentMemoryFull"};
  EXPECT_EQ(at(300s), "Running AgentMemoryFull");
  EXPECT_EQ(at(301s), "PartiallySucceeded AgentMemoryFull");
  EXPECT_THAT(session.status.quality->gaps,
              ElementsAre(api::Gap{"node2", kStart, kStart + 60s, "AgentMemoryFull"}));
}

TEST_F(SessionTest, ADrainThatTakesTheTargetsWithTheAgentLosesNothing) {
  session.spec.duration = api::kContinuous;
  start_both();
  at(10s);
  world.drained = {"node2"};
  world.pods["b"].meta.deletion_time = now + 30s;
  agent("node2", "Pending", "AgentStopped");
  EXPECT_EQ(at(11s), "Running Capturing");
  EXPECT_EQ(message(), "capturing on 1 node");
  world.nodes.erase("node2");
  session.spec.stop = true;
  at(1h);
  agent("node1", "Succeeded");
  EXPECT_EQ(at(1h), "Succeeded Stopped");
  EXPECT_THAT(session.status.quality->gaps, ElementsAre());
}

TEST_F(SessionTest, ATargetThatOutstaysADrainedAgentIsAGapAndIsNotWaitedFor) {
  start_both();
  at(10s);
  world.drained = {"node2"};
  agent("node2", "Pending", "AgentStopped");
  at(11s);
  EXPECT_THAT(message(), HasSubstr("NodeDrained on node2"));
  agent("node1", "Succeeded");
  EXPECT_EQ(at(60s), "PartiallySucceeded NodeDrained");
  EXPECT_THAT(session.status.quality->gaps,
              ElementsAre(api::Gap{"node2", kStart + 10s, kStart + 60s, "NodeDrained"}));
}

TEST_F(SessionTest, AnUninstallEndsARunEvenIfAnAgentIsSilentAndAContinuousSessionResumes) {
  session.spec.duration = api::kContinuous;
  session.status = begin_run(session, kStart);
  start_both();
  config.uninstall_deadline = kStart + 40s;
  EXPECT_EQ(at(1s), "Running Uninstalled");
  agent("node1", "Succeeded");
  EXPECT_EQ(at(40s), "PartiallySucceeded Uninstalled");
  EXPECT_FALSE(needs_new_run(session, config));
  config.uninstall_deadline.reset();
  EXPECT_TRUE(needs_new_run(session, config));
}

TEST_F(SessionTest, SandboxesAndVirtualNodesAreLeftOutWithReasonsOfTheirOwn) {
  world.pods["a"].sandboxed = Pod::from_json({{"spec", {{"runtimeClassName", "kata-qemu"}}}}).sandboxed;
  EXPECT_THAT(chosen(9), ElementsAre("b"));
  EXPECT_TRUE(resolve_targets(session, world, 9, {}).notices.contains("Sandboxed"));
  world.nodes["node2"].meta.labels["eks.amazonaws.com/compute-type"] = "fargate";
  EXPECT_EQ(at(0s), "Pending Sandboxed");
  world.pods.erase("a");
  EXPECT_EQ(at(0s), "Pending VirtualNode");
  session.spec.target = {.whole_node = true, .all_nodes = true};
  EXPECT_THAT(resolve_targets(session, world, 9, {}).nodes, ElementsAre(::testing::Key("node1")));
  world.nodes["node1"].meta.labels["type"] = "virtual-kubelet";
  EXPECT_EQ(resolve_targets(session, world, 9, {}).why_empty.reason, "VirtualNode");
}

TEST_F(SessionTest, AFinishedJobIsNotToldToWaitLonger) {
  for (auto& [name, pod] : world.pods) pod = {.meta = pod.meta, .node = pod.node, .ended = true};
  EXPECT_EQ(at(0s), "Pending PodsNotRunning");
  EXPECT_THAT(message(), ::testing::StartsWith("the matching pods have finished: start the session first"));
}

TEST(ContainerLabels, HaveItsIdItsRestartsAndTheServiceNameThatItsTracesHave) {
  const auto labels = [](const char* service) {
    kube::Json object = R"({"metadata": {"labels": {"app.kubernetes.io/name": "chart"}},
        "spec": {"containers": [{"name": "main", "env": [{"name": "OTEL_SERVICE_NAME"}]}]},
        "status": {"containerStatuses": [
            {"name": "main", "containerID": "cri-o://abc", "restartCount": 3, "state": {"running": {}}}]}})"_json;
    object["spec"]["containers"][0]["env"][0]["value"] = service;
    const Pod pod = Pod::from_json(object);
    return container_labels({}, pod, pod.containers.at(0), {});
  };
  EXPECT_EQ(labels("")["container.id"], "abc");
  EXPECT_EQ(labels("")["k8s.container.restart_count"], "3");
  EXPECT_EQ(labels("checkout")["service.name"], "checkout");
  EXPECT_EQ(labels("$(POD_NAME)")["service.name"], "chart");
}

TEST_F(SessionTest, AContinuousSessionThatIsCutOffStallsAndResumesWhenItMay) {
  session.spec.duration = api::kContinuous;
  session.status = begin_run(session, kStart);
  start_both();
  config.limits.max_frequency = 1;
  EXPECT_EQ(at(1s), "Running LimitExceeded");
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  EXPECT_EQ(at(2s), "PartiallySucceeded LimitExceeded");
  EXPECT_TRUE(kube::find_condition(session.status.conditions, "Stalled")->holds());
  EXPECT_FALSE(needs_new_run(session, config));
  config.limits = {};
  EXPECT_TRUE(needs_new_run(session, config));
}

TEST_F(SessionTest, OnlyTheLatestDepartedNodesAreRememberedEachWithOneWindowMissing) {
  session.spec.duration = api::kContinuous;
  for (int n = 3; n <= 103; ++n) world.add_pod(std::to_string(n), "node" + std::to_string(n));
  at(0s);
  for (const auto& [node, capture] : captures) agent(node, "Running");
  at(1s);
  world.nodes.clear();
  at(1h);
  EXPECT_EQ(captures.size(), 100);
  session.spec.stop = true;
  at(2h);
  EXPECT_EQ(session.status.quality->gap_seconds, 100 * 60);
}

TEST_F(SessionTest, ATimedRunWhosePodsLeftEndsOnTime) {
  start_both();
  world.pods.clear();
  at(10s);
  agent("node1", "Idle");
  agent("node2", "Idle");
  EXPECT_EQ(at(59s), "Running NoMatchingPods");
  EXPECT_EQ(at(60s), "Succeeded Completed");
}

TEST_F(SessionTest, AContinuousSessionOutlivesItsNodesAndForgetsThemWithTheirResults) {
  session.spec.duration = api::kContinuous;
  start_both();
  world.nodes.clear();
  EXPECT_THAT(at(1h), ::testing::StartsWith("Running"));
  world.add_pod("c", "node3");
  EXPECT_EQ(at(2h), "Running AgentStarting");
  agent("node3", "Running");
  EXPECT_EQ(at(169h), "Running Capturing");
  EXPECT_EQ(session.status.nodes.total, 1);
}

TEST_F(SessionTest, AMissingTypeIsNotAFullSuccess) {
  start_both();
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  captures["node2"].status.tally.quality.notices["UprobesRestricted"] = "set agent.sysAdmin";
  EXPECT_EQ(at(60s), "PartiallySucceeded UprobesRestricted");
}

TEST_F(SessionTest, AnEmptyResultIsNotBlamedOnIdlenessWhenTheAgentKnowsBetter) {
  start_both();
  for (const char* node : {"node1", "node2"}) {
    agent(node, "Succeeded");
    captures[node].status.tally.quality = {.notices = {{"AllocatorNotFound", "no allocator"}}};
  }
  EXPECT_EQ(at(60s), "Succeeded NoSamples");
  EXPECT_EQ(summary_of(session.status).message, "no allocator");
}

TEST_F(SessionTest, ALevelThatCouldNotBeReadAnywhereIsAFailure) {
  start_both();
  for (const char* node : {"node1", "node2"}) {
    agent(node, "Succeeded");
    captures[node].status.tally.quality = {.notices = {{"HeapSamplingOff", "use growth"}}};
  }
  EXPECT_EQ(at(60s), "Failed HeapSamplingOff");
  EXPECT_EQ(summary_of(session.status).message, "use growth");
}

TEST_F(SessionTest, AStopIsNotTakenBack) {
  start_both();
  session.spec.stop = true;
  at(1s);
  session.spec.stop = false;
  EXPECT_EQ(at(2s), "Running Stopping");
  EXPECT_TRUE(captures["node1"].spec.stop && captures["node2"].spec.stop);
}

TEST_F(SessionTest, ALoweredLimitEndsARunAndKeepsItsResults) {
  start_both();
  config.limits.max_duration = 10s;
  at(1s);
  agent("node1", "Succeeded");
  agent("node2", "Succeeded");
  EXPECT_EQ(at(2s), "PartiallySucceeded LimitExceeded");
}

TEST_F(SessionTest, TheStatusOfAThousandNodesIsBoundedAndShowsTroubleFirst) {
  for (int n = 3; n <= 1000; ++n) world.add_pod("pod" + std::to_string(n), "node" + std::to_string(n));
  world.agent_problems["node999"] = {"AgentRejected", "full"};
  EXPECT_EQ(at(0s), "Pending AgentRejected");
  EXPECT_EQ(session.status.nodes.total, 1000);
  EXPECT_EQ(session.status.nodes.items.size(), 20);
}

TEST_F(SessionTest, MaxPodsIsSpreadAndKeepsItsChoiceAsPodsArrive) {
  session.spec.target.max_pods = 3;
  for (int n = 0; n < 50; ++n) world.add_pod("crowd" + std::to_string(n), "node3");
  const std::set<std::string> first = chosen(1000);
  EXPECT_THAT(first, ElementsAre("a", "b", HasSubstr("crowd")));
  for (int n = 0; n < 50; ++n) world.add_pod("new" + std::to_string(n), "node" + std::to_string(n));
  EXPECT_EQ(chosen(1000, first), first);
  EXPECT_EQ(chosen(2).size(), 2);
}

TEST_F(SessionTest, EveryKindOfWorkloadFindsItsOwnPods) {
  const auto own = [&](const char* kind, const char* name) {
    Pod& pod = world.add_pod(name, "node1");
    pod.meta.owners = {{.kind = kind, .name = name, .controller = true}};
    pod.meta.labels["pod-template-hash"] = "5d4f";
  };
  own("ReplicaSet", "web-5d4f");
  own("ReplicaSet", "web-canary-5d4f");
  own("StatefulSet", "web");
  own("Job", "by-hand");
  world.jobs["shop/by-hand"].meta.owners = {{.kind = "CronJob", .name = "web", .controller = true}};
  const auto pods_of = [&](const char* kind, const char* name) {
    session.spec.target = {.workload = api::WorkloadRef{kind, name}};
    return chosen(1000);
  };
  EXPECT_THAT(pods_of("Deployment", "web"), ElementsAre("web-5d4f"));
  EXPECT_THAT(pods_of("ReplicaSet", "web-canary-5d4f"), ElementsAre("web-canary-5d4f"));
  EXPECT_THAT(pods_of("StatefulSet", "web"), ElementsAre("web"));
  EXPECT_THAT(pods_of("CronJob", "web"), ElementsAre("by-hand"));
  EXPECT_THAT(pods_of("Job", "by-hand"), ElementsAre("by-hand"));
  EXPECT_THAT(pods_of("DaemonSet", "web"), ElementsAre());
}

TEST_F(SessionTest, ServiceLabelsPreferAnnotationsThenLabelsThenTheWorkload) {
  Pod& pod = world.pods["a"];
  const auto label = [&](const char* name) {
    return container_labels(world.nodes["node1"], pod, pod.containers[0], {{"Deployment", "deploy"}})[name];
  };
  EXPECT_EQ(label("container.image.name"), "registry.test:5000/web");
  EXPECT_EQ(label("service.version"), "1.2");
  EXPECT_EQ(label("service.name"), "deploy");
  pod.meta.labels["app.kubernetes.io/name"] = "named";
  EXPECT_EQ(label("service.name"), "named");
  pod.meta.annotations["resource.opentelemetry.io/service.name"] = std::string(100'000, 'x');
  EXPECT_EQ(label("service.name"), std::string(253, 'x') + "...");
}

TEST(RunHash, ChangesOnlyWithWhatIsCaptured) {
  const api::SessionSpec base{.types = {"cpu", "alloc"}, .target = {.pods = {"a", "b"}}};
  api::SessionSpec same{
      .types = {"alloc", "cpu"}, .window = 5s, .stop = true, .target = {.pods = {"b", "a"}}};
  EXPECT_EQ(api::run_hash(same), api::run_hash(base));
  for (const auto change :
       {+[](api::SessionSpec& spec) { spec.types.pop_back(); },
        +[](api::SessionSpec& spec) { ++spec.frequency; },
        +[](api::SessionSpec& spec) { spec.duration = api::kContinuous; },
        +[](api::SessionSpec& spec) { spec.run_key = "2"; },
        +[](api::SessionSpec& spec) { spec.target.max_pods = 1; },
        +[](api::SessionSpec& spec) { spec.target.node_selector.match_labels["a"] = "b"; }}) {
    api::SessionSpec changed = base;
    change(changed);
    EXPECT_NE(api::run_hash(changed), api::run_hash(base));
  }
}

TEST(RunHash, ASessionOfTheFirstReleaseIsLeftAsItIs) {
  const kube::Json stored = kube::parse_json(read_file("tests/fixtures/0.1.0/session.json").value()).value();
  const auto session = api::ProfileSession::from_json(stored);
  const Config config;
  EXPECT_FALSE(needs_new_run(session, config));
  EXPECT_EQ(api::to_json(plan_run({session, config, World(), {}, 0, kube::now(), kube::now()}).status),
            stored["status"]);
}

TEST(Budget, CountsGrantsUntilTheyAreReturnedAndNeverMoreThanWasGranted) {
  const auto capture = [](const char* phase, int64_t granted, int64_t stored) {
    return std::make_shared<const CachedCapture>(
        CachedCapture{{{.uid = phase},
                       {.output = {.granted_bytes = granted}},
                       {.phase = phase, .config_map_bytes = stored}}});
  };
  const CachedCaptures captures{capture("Running", 100, 10), capture("Succeeded", 100, 20),
                                capture("Failed", 100, 9999)};
  EXPECT_EQ(reported_bytes({}, captures), 130);
  EXPECT_EQ(committed_bytes({.freed_bytes = 5}, captures), 215);
  EXPECT_EQ(reported_bytes({.retired_bytes = 20, .last_retired = "Succeeded"}, captures), 130);
}

TEST(Budget, GrantsNeverAddUpToMoreThanTheClusterHasLeft) {
  Headroom headroom({.config_map_bytes_per_session = 10'000, .config_map_bytes_total = 5000}, 0, 4000);
  int64_t granted = 0;
  for (int node = 0; node < 100; ++node)
    granted += headroom.grant({.status = {.wanted_bytes = 90}}, 100).value_or(0);
  EXPECT_GT(granted, 900);
  EXPECT_LE(granted, 1000);
}

TEST(Budget, ContinuousSessionsLeaveRoomForTimedOnes) {
  const Limits limits{.config_map_bytes_total = 4000};
  EXPECT_EQ(Headroom(limits, 0, 3000, true).available(), 0);
  EXPECT_EQ(Headroom(limits, 0, 3000, false).available(), 1000);
}

TEST(Config, RefusesWhatCouldNotWorkAndSaysWhere) {
  const auto complaint = [](const std::string& yaml) {
    return parse_config("namespace: a\n" + yaml).error().message;
  };
  EXPECT_THAT(complaint("defaultStore: s3"), HasSubstr("defaultStore"));
  EXPECT_THAT(complaint("limits: {configMapBytesTotal: 5MB}"), HasSubstr("configMapBytesTotal"));
  EXPECT_THAT(complaint("stores: {x: {s3: {bucket: b, endpoint: nowhere}}}"), HasSubstr("stores.x"));
  EXPECT_THAT(complaint("limits: ["), HasSubstr("line"));
}

TEST(Config, GivesAgentsTheirOwnCredentials) {
  const Config config = parse_config(
                            "{namespace: a, stores: {configmap: {namespaces: [a]}, x: {s3: {bucket: b, "
                            "credentialsSecret: all, agentCredentialsSecret: put}}}}")
                            .value();
  EXPECT_EQ(config.stores.at("x").for_operator.credentials_secret, "all");
  EXPECT_EQ(config.stores.at("x").for_agents.credentials_secret, "put");
  EXPECT_EQ(refusal_of({.meta = {.ns = "shop"}}, config)->remedy, "set output.store to one of: x");
}

}  // namespace
}  // namespace podprof::control
