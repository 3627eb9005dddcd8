#include "node-agent/recording/unwind_pool.h"

#include <algorithm>
#include <thread>

#include "common/base/file.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr size_t kMaxWaitingBytes = 4 * kMebibyte;
constexpr size_t kCpusForEachThread = 16;
constexpr size_t kMaxThreads = 8;

}  // namespace

UnwindPool::UnwindPool(StackReader& stacks, size_t threads, Sink sink)
    : stacks_(stacks), readers_(threads, stacks.another()), sink_(std::move(sink)) {}

size_t UnwindPool::threads_for(size_t cpus) {
  return std::clamp(cpus / kCpusForEachThread, std::clamp<size_t>(cpus, 1, 2), kMaxThreads);
}

void UnwindPool::add(const sample_record& sample, bool mark) {
  Process& process = stacks_.process_of(sample);
  Queue& queue = queues_[static_cast<pid_t>(sample.who.pid)];
  queue.process = &process;
  queue.samples.push_back({sample, stacks_.take_pages(sample), mark});
  const StackReader::Pages& pages = queue.samples.back().pages;
  bytes_ += sizeof(Waiting) + pages.memory.size() + pages.note.size();
  if (bytes_ > kMaxWaitingBytes) finish_all();
}

void UnwindPool::unwind(Queue& queue, StackReader& reader) {
  for (Waiting& each : queue.samples) {
    const Stack& stack = reader.read(each.sample, *queue.process, each.pages);
    const std::lock_guard lock(sink_mutex_);
    sink_(each.sample, stack, each.mark);
  }
}

void UnwindPool::finish(pid_t pid) {
  if (auto queue = queues_.extract(pid)) unwind(queue.mapped(), readers_.front());
}

void UnwindPool::finish_all() {
  std::vector<Queue*> longest_first;
  for (auto& [pid, queue] : queues_) longest_first.push_back(&queue);
  std::ranges::sort(longest_first, std::greater(), [](const Queue* queue) { return queue->samples.size(); });
  std::atomic<size_t> next = 0;
  const auto work = [&](StackReader& reader) {
    for (size_t index = next++; index < longest_first.size(); index = next++)
      unwind(*longest_first[index], reader);
  };
  {
    std::vector<std::jthread> threads;
    for (size_t index = 1; index < std::min(readers_.size(), longest_first.size()); ++index) {
      threads.emplace_back([&, index] {
        work(readers_[index]);
        cpu_nanos_ += thread_cpu_nanos();
      });
    }
    work(readers_.front());
  }
  queues_.clear();
  bytes_ = 0;
}

}  // namespace podprof::agent
