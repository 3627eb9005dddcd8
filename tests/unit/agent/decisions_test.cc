#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

#include "common/base/file.h"
#include "node-agent/kernel/kernel_check.h"
#include "node-agent/processes/address_space.h"
#include "node-agent/symbols/demangle.h"
#include "node-agent/symbols/perf_map.h"
#include "node-agent/targets/cgroups.h"
#include "tests/support/scratch_folder.h"

namespace podprof::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Pair;

const std::string kId(64, 'a');
const std::string kOtherId(64, 'b');

TEST(Cgroups, NamesOfEveryRuntimeAndDriver) {
  for (const std::string& name :
       {kId, "cri-containerd-" + kId + ".scope", "crio-" + kId + ".scope", "crio-" + kId,
        "docker-" + kId + ".scope", "kubepods-burstable-pod12_34.slice:cri-containerd:" + kId}) {
    EXPECT_EQ(container_in(name), kId) << name;
  }
  for (const std::string& name :
       {"crio-conmon-" + kId + ".scope", "crio-conmon-" + kId, "pod" + kId.substr(32),
        std::string("kubepods-besteffort.slice"), std::string("container"), std::string()}) {
    EXPECT_EQ(container_in(name), "") << name;
  }
  EXPECT_EQ(bare_container_id("containerd://" + kId), kId);
  EXPECT_EQ(bare_container_id(kId), kId);
}

TEST(Cgroups, FindsContainersInVersion2) {
  const testing::ScratchFolder root;
  const std::string pod = root / "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice";
  std::filesystem::create_directories(pod + "/crio-conmon-" + kId + ".scope");
  std::filesystem::create_directories(pod + "/crio-" + kId + ".scope/container");
  EXPECT_THAT(find_containers(root.path(), {kId, kOtherId}),
              ElementsAre(Pair(kId, pod + "/crio-" + kId + ".scope")));
}

TEST(Cgroups, FindsContainersOfANestedNodeInVersion1) {
  for (const std::string controller : {"cpu,cpuacct", "cpuacct"}) {
    const testing::ScratchFolder root;
    const std::string path = "/docker/" + kOtherId + "/kubelet/kubepods/pod1-2/" + kId;
    for (const std::string& tree : {std::string("blkio"), controller, std::string("memory")})
      std::filesystem::create_directories(root / tree + path);
    ASSERT_TRUE(write_file(root / controller + "/cpuacct.usage", "0"));
    EXPECT_THAT(find_containers(root.path(), {kId}), ElementsAre(Pair(kId, root / controller + path)));
  }
}

TEST(KernelVersion, RefusesOldAndUnsafeOnesUnlessAllowed) {
  for (const auto& [release, version, reason] : std::vector<std::array<std::string, 3>>{
           {"4.18.0-553.el8.x86_64", "#1 SMP", "KernelTooOld"},
           {"5.9.16", "", "KernelTooOld"},
           {"5.10.0-28-amd64", "#1 SMP Debian 5.10.209-2 (2024-01-31)", ""},
           {"5.15.0-1051-azure", "#59-Ubuntu SMP", ""},
           {"5.19.0", "", "UnsafeKernel"},
           {"6.1.35+", "", "UnsafeKernel"},
           {"6.1.36", "", ""},
           {"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1", "UnsafeKernel"},
           {"6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1", ""},
           {"6.3.9", "", "UnsafeKernel"},
           {"6.3.10", "", ""},
           {"6.12", "", ""}}) {
    const Result<> result = check_kernel_version(release, version, false);
    EXPECT_EQ(result ? "" : result.error().reason, reason) << release;
    EXPECT_TRUE(check_kernel_version(release, version, true));
  }
}

TEST(AddressSpaces, AMappingReplacesWhatItOverlaps) {
  AddressSpace space;
  const auto layout = [&] {
    std::vector<std::tuple<uint64_t, uint64_t, uint64_t, std::string>> ranges;
    for (const CodeMapping& m : space.mappings()) ranges.emplace_back(m.start, m.end, m.offset, m.path);
    return ranges;
  };
  space.map({.start = 10, .end = 50, .offset = 100, .path = "a"});
  space.map({.start = 20, .end = 30, .path = "b"});
  EXPECT_THAT(layout(), ElementsAre(FieldsAre(10, 20, 100, "a"), FieldsAre(20, 30, 0, "b"),
                                    FieldsAre(30, 50, 120, "a")));
  space.map({.start = 15, .end = 40, .path = "c"});
  space.unmap(0, 15);
  EXPECT_THAT(layout(), ElementsAre(FieldsAre(15, 40, 0, "c"), FieldsAre(40, 50, 130, "a")));
  EXPECT_EQ(space.find(14), nullptr);
  EXPECT_EQ(space.find(40)->path, "a");
  EXPECT_EQ(space.find(50), nullptr);
}

TEST(AddressSpaces, MapsGiveOnlyCode) {
  EXPECT_THAT(parse_maps("1000-2000 r--p 00000000 08:01 7    /my app\n"
                         "2000-3000 r-xp 00001000 08:01 7    /my app (deleted)\n"
                         "5000-6000 rwxp 00000000 00:00 0 \n"),
              ElementsAre(FieldsAre(0x2000, 0x3000, 0x1000, 7, "/my app (deleted)", nullptr, 0),
                          FieldsAre(0x5000, 0x6000, 0, 0, "", nullptr, 0)));
}

TEST(Demangling, GivesNamesAsPeopleWriteThem) {
  EXPECT_EQ(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
            "std::vector<int, std::allocator<int> >::push_back");
  EXPECT_EQ(demangle("_ZN4shop4spinEv.cold"), "shop::spin");
  EXPECT_EQ(demangle("_ZN4shop4spinEv@plt"), "shop::spin@plt");
  EXPECT_EQ(demangle("_ZN4shop9check_out17h0123456789abcdefE"), "shop::check_out");
  EXPECT_EQ(demangle("_ZN4shop9check_out17h0123456789abcdefE.llvm.123"), "shop::check_out");
  EXPECT_EQ(demangle("_RNvCs1234_4shop9check_out"), "shop::check_out");
  for (const char* other : {"", "main", "_Z", "_Rest", "main.(*T).run"}) EXPECT_EQ(demangle(other), other);
}

TEST(Demangling, DoesNotCountThroughAHugeNumberOfLifetimes) {
  for (const char* huge : {"_RNvC1a1fINvC1a1gFGzzzzzzzzz_EuE", "_RNvC1a1fINvC1a1gDGzzzzzzzzz_C1bEL_E"})
    EXPECT_EQ(demangle(huge), huge);
  EXPECT_EQ(demangle("_RINvC1a1fFG0_EuE"), "a::f::<for<'a, 'b> fn()>");
  EXPECT_EQ(demangle("_RNvCsDGzzzz_4shop10CFGPrinter"), "shop::CFGPrinter");
}

TEST(PerfMaps, TheLastWholeLineWins) {
  std::vector<std::string> names;
  name_from_perf_map("10 20 old\n0x18 0x4 new one\nrubbish\n10 20 unfinis",
                     std::array<uint64_t, 3>{0x10, 0x18, 0x30},
                     [&](const FrameName& frame) { names.emplace_back(frame.lines[0].function); });
  EXPECT_THAT(names, ElementsAre("old", "new one", "[jit]"));
}

TEST(PerfMaps, AHoleOnTmpfsIsNotFilled) {
  std::string root = "/dev/shm/podprof-test-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(root); };
  const std::string map = root + "/tmp/perf-1.map";
  std::filesystem::create_directory(root + "/tmp");
  (std::ofstream(map) << "10 8 before\n").seekp(200 << 20) << "20 8 after\n";
  GeneratedCode code(std::make_shared<FileRoot>(UniqueFd(open(root.c_str(), O_PATH | O_CLOEXEC))), 1);
  std::vector<std::string> names;
  code.name(std::array<uint64_t, 2>{0x10, 0x20},
            [&](const FrameName& frame) { names.emplace_back(frame.lines[0].function); });
  EXPECT_THAT(names, ElementsAre("before", "after"));
  struct stat status{};
  ASSERT_EQ(stat(map.c_str(), &status), 0);
  EXPECT_LT(status.st_blocks * 512, 8 << 20);  // room for a huge page at each end
}

}  // namespace
}  // namespace podprof::agent
