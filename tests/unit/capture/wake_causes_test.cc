#include "node-agent/recording/wake_causes.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace podprof::agent {
namespace {

// The functions go from the wake outwards.
std::string_view cause(WakerKind waker, std::initializer_list<std::string_view> functions) {
  uint8_t signs = 0;
  for (const std::string_view function : functions) signs = with_caller(signs, signs_of(function));
  return cause_of_wake(waker, signs);
}

TEST(WakeCause, IsNotWhatAnInterruptBrokeInto) {
  for (const std::string_view interrupted : {"tcp_sendmsg", "net_rx_action", "ext4_write_begin"}) {
    EXPECT_EQ(cause(WakerKind::kTarget,
                    {"hrtimer_wakeup", "hrtimer_interrupt", "asm_sysvec_apic_timer_interrupt", interrupted}),
              "[timer]");
    EXPECT_EQ(cause(WakerKind::kAnotherProcess, {"complete", "handle_irq_event", interrupted}),
              "[interrupt]");
  }
}

TEST(WakeCause, IsTheDeviceNearestToTheWake) {
  EXPECT_EQ(cause(WakerKind::kTarget, {"tcp_write_err", "call_timer_fn", "run_timer_softirq"}), "[network]");
  EXPECT_EQ(cause(WakerKind::kTarget, {"bio_endio", "tcp_read_sock", "net_rx_action", "irq_exit_rcu"}),
            "[disk]");
}

TEST(WakeCause, IsTheProcessWhereNothingInterruptedIt) {
  EXPECT_EQ(cause(WakerKind::kTarget, {"tcp_data_ready", "net_rx_action", "tcp_sendmsg"}), "");
  EXPECT_EQ(cause(WakerKind::kAnotherProcess, {"tcp_data_ready", "tcp_sendmsg"}), "[network]");
  EXPECT_EQ(cause(WakerKind::kAnotherProcess, {"pipe_write"}), "[another process]");
}

}  // namespace
}  // namespace podprof::agent
