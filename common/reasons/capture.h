#pragma once

// Why a capture cannot run, or what its result lacks.
// Reasons are interface, so none changes once released. docs/troubleshooting.md explains each.
namespace podprof::reason {

// The node cannot be profiled.
inline constexpr const char* kBtfMissing = "BTFMissing";
inline constexpr const char* kCapabilitiesMissing = "CapabilitiesMissing";
inline constexpr const char* kPerfEventsRestricted = "PerfEventsRestricted";
inline constexpr const char* kSeccompRestricted = "SeccompRestricted";
inline constexpr const char* kKernelLockedDown = "KernelLockedDown";
inline constexpr const char* kUprobesRestricted = "UprobesRestricted";
inline constexpr const char* kUprobesUnavailable = "UprobesUnavailable";
inline constexpr const char* kKernelTooOld = "KernelTooOld";
inline constexpr const char* kBpfRefused = "BPFRefused";
inline constexpr const char* kBpfLoadFailed = "BPFLoadFailed";
inline constexpr const char* kAgentMemoryFull = "AgentMemoryFull";
inline constexpr const char* kTooManyTargets = "TooManyTargets";
inline constexpr const char* kUnsafeKernel = "UnsafeKernel";
inline constexpr const char* kContainerNotFound = "ContainerNotFound";
inline constexpr const char* kCaptureStalled = "CaptureStalled";

// Notices.
inline constexpr const char* kSampledWithoutBpf = "SampledWithoutBPF";
inline constexpr const char* kTypeNeedsBpf = "TypeNeedsBPF";
inline constexpr const char* kSampledLess = "SampledLess";
inline constexpr const char* kAgentMemoryShort = "AgentMemoryShort";
inline constexpr const char* kAllocEstimated = "AllocEstimated";
inline constexpr const char* kRuntimeUnsupported = "RuntimeUnsupported";
inline constexpr const char* kAllocatorNotFound = "AllocatorNotFound";
inline constexpr const char* kProbesDelayed = "ProbesDelayed";
inline constexpr const char* kTooManyProbedProcesses = "TooManyProbedProcesses";
inline constexpr const char* kManagedHeapNotProbed = "ManagedHeapNotProbed";
inline constexpr const char* kProcessEventsLost = "ProcessEventsLost";
inline constexpr const char* kTooManyStacks = "TooManyStacks";
inline constexpr const char* kTooManyThreads = "TooManyThreads";
inline constexpr const char* kTooManyProcesses = "TooManyProcesses";
inline constexpr const char* kTooManyTitles = "TooManyTitles";
inline constexpr const char* kRecordingFull = "RecordingFull";
inline constexpr const char* kStartMissed = "StartMissed";
inline constexpr const char* kTriggerUnusable = "TriggerUnusable";
inline constexpr const char* kBeforeNotMet = "BeforeNotMet";
inline constexpr const char* kTimelineCut = "TimelineCut";
inline constexpr const char* kWindowNotEncoded = "WindowNotEncoded";
inline constexpr const char* kHeapSamplingOff = "HeapSamplingOff";
inline constexpr const char* kHeapNotRead = "HeapNotRead";
inline constexpr const char* kHeapEstimated = "HeapEstimated";
inline constexpr const char* kHeapNotFollowed = "HeapNotFollowed";
inline constexpr const char* kGoroutinesNotRead = "GoroutinesNotRead";
inline constexpr const char* kLevelsNotRead = "LevelsNotRead";
inline constexpr const char* kTasksNotRead = "TasksNotRead";

// Why a stack is cut.
inline constexpr const char* kStackTooDeep = "StackTooDeep";
inline constexpr const char* kStackNotCopied = "StackNotCopied";
inline constexpr const char* kNoUnwindData = "NoUnwindData";
inline constexpr const char* kCodeNotRead = "CodeNotRead";
inline constexpr const char* kNoUserStack = "NoUserStack";
inline constexpr const char* kLanguageFramesMissing = "LanguageFramesMissing";
inline constexpr const char* kStackNotTaken = "StackNotTaken";

// Lost samples, and their causes.
inline constexpr const char* kSamplesLost = "SamplesLost";
inline constexpr const char* kRingFull = "RingFull";
inline constexpr const char* kProbePreempted = "ProbePreempted";
inline constexpr const char* kTornRead = "TornRead";

}  // namespace podprof::reason
