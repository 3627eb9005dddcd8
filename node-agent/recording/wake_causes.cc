#include "node-agent/recording/wake_causes.h"

#include <algorithm>
#include <initializer_list>

namespace podprof::agent {

uint8_t signs_of(std::string_view function) {
  const auto sign_if = [&](KernelSign sign, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes,
                               [&](std::string_view prefix) { return function.starts_with(prefix); })
               ? sign
               : 0;
  };
  return sign_if(kInInterrupt,
                 {"asm_sysvec_", "sysvec_", "__sysvec_", "asm_common_interrupt", "common_interrupt",
                  "irq_exit", "__irq_exit", "el0_irq", "el1_irq", "el0t_64_irq", "el1h_64_irq",
                  "handle_irq_event", "hrtimer_interrupt", "run_timer_softirq", "blk_done_softirq"}) |
         sign_if(kOfTimer, {"hrtimer_", "__hrtimer_run_queues", "call_timer_fn", "process_timeout"}) |
         sign_if(kOfNetwork, {"net_rx_action", "napi_", "__napi_poll", "tcp_", "udp_"}) |
         sign_if(kOfDisk, {"blk_", "bio_endio", "end_page_writeback", "folio_end_", "iomap_", "jbd2_",
                           "kjournald2", "ext4_", "xfs_", "xlog_", "btrfs_", "nvme_", "virtblk_"}) |
         sign_if(kOfFutex, {"futex_wait", "__futex_wait", "futex_do_wait"});
}

uint8_t with_caller(uint8_t called, uint8_t caller) {
  if ((called & kInInterrupt) != 0) return called;
  const bool has_device = (called & (kOfTimer | kOfNetwork | kOfDisk)) != 0;
  return called | (has_device ? caller & kInInterrupt : caller);
}

std::string_view cause_of_wake(WakerKind waker, uint8_t signs) {
  const bool is_process = (signs & kInInterrupt) == 0 && waker != WakerKind::kKernelThread;
  if (is_process && waker == WakerKind::kTarget) return {};
  // A packet on loopback, or from another pod, is delivered by its sender.
  if ((signs & kOfNetwork) != 0) return "[network]";
  if (is_process) return "[another process]";
  if ((signs & kOfDisk) != 0) return "[disk]";
  if ((signs & kOfTimer) != 0) return "[timer]";
  return (signs & kInInterrupt) != 0 ? "[interrupt]" : "[kernel thread]";
}

}  // namespace podprof::agent
