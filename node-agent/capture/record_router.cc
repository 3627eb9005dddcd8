#include "node-agent/capture/record_router.h"

#include <algorithm>
#include <thread>

namespace podprof::agent {
namespace {

// The pool costs a copy of each sample, so it takes only the rest of a drain that has lasted this long.
constexpr uint64_t kLongDrainNanos = 20 * kMillisecond;

void deliver(Sampler& owner, const sample_record& sample, const Stack& stack, bool is_own_cost) {
  if (is_own_cost) {
    owner.add_sample(sample, {.thread = stack.thread, .frames = {Frame::of(Placeholder::kOwnCost)}});
  } else {
    owner.add_sample(sample, stack);
  }
}

}  // namespace

RecordRouter::RecordRouter(ProcessTable& processes, StackReader& stacks)
    : processes_(processes),
      stacks_(stacks),
      pool_(stacks, UnwindPool::threads_for(std::thread::hardware_concurrency()),
            [this](const sample_record& sample, const Stack& stack, bool is_own_cost) {
              deliver(*by_kind_.at(RECORD_CPU_SAMPLE), sample, stack, is_own_cost);
            }) {
  processes.call_before_changes([this](pid_t pid) { pid == 0 ? pool_.finish_all() : pool_.finish(pid); });
}

Result<> RecordRouter::open(int ring_fd) {
  const auto on_record = [](void* context, void* data, size_t size) {
    auto& router = *static_cast<RecordRouter*>(context);
    const Bytes record(static_cast<const char*>(data), size);
    const auto header = read_at<record_header>(record, 0);
    router.route(header, record);
    return header.time > router.until_ ? -1 : 0;
  };
  ring_.reset(ring_buffer__new(ring_fd, on_record, this, nullptr));
  return ring_ ? Result<>() : system_error("cannot read the ring buffer", errno);
}

void RecordRouter::add(Sampler& sampler, const std::vector<record_kind>& kinds) {
  samplers_.push_back(&sampler);
  for (const record_kind kind : kinds) by_kind_.at(kind) = &sampler;
}

void RecordRouter::consume_until(uint64_t time) {
  until_ = time;
  pool_from_ = time + kLongDrainNanos;
  ring_buffer__consume(ring_.get());
  pool_.finish_all();
}

void RecordRouter::route(const record_header& header, Bytes record) {
  if (header.kind == RECORD_STACK_PAGE || header.kind == RECORD_RUNTIME_NOTE) {
    const auto page = read_at<stack_page>(record, 0);
    const Bytes bytes = slice(record, sizeof(page), page.size);
    header.kind == RECORD_STACK_PAGE ? stacks_.add_page(page, bytes) : stacks_.add_note(page, bytes);
  } else if (header.kind == RECORD_EXEC) {
    processes_.advance_to(last_exec_ = header.time);
    processes_.add_exec(static_cast<pid_t>(read_at<exec_record>(record, 0).pid),
                        std::string(string_at(record, offsetof(exec_record, path))));
  } else if (Sampler* owner = by_kind_.at(header.kind)) {
    header.kind < SAMPLE_KINDS ? route_sample(*owner, record) : owner->add_record(record);
  }
}

void RecordRouter::route_sample(Sampler& owner, Bytes record) {
  sample_record sample;
  record.copy(reinterpret_cast<char*>(&sample), sizeof(sample));
  const bool is_own_cost = std::ranges::any_of(
      samplers_, [&](const Sampler* other) { return other != &owner && other->is_own_cost(sample); });
  // The other kinds have to stay in order with their samplers' other records.
  if (sample.kind == RECORD_CPU_SAMPLE && monotonic_nanos() > pool_from_) {
    processes_.advance_to(sample.time);
    pool_.add(sample, is_own_cost);
    return;
  }
  pool_.finish(static_cast<pid_t>(sample.who.pid));
  deliver(owner, sample, stacks_.read(sample), is_own_cost);
}

}  // namespace podprof::agent
