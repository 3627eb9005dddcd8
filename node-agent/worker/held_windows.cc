#include "node-agent/worker/held_windows.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/firing.h"
#include "common/reasons/capture.h"

namespace podprof::agent {
namespace {

using kube::Time;

// A crash reaches the agent through the kubelet and the operator, which may be restarting.
constexpr auto kLateNews = std::chrono::minutes(1);

}  // namespace

HeldWindows::HeldWindows(SpoolVolume& volume, const std::string& uid)
    : spool_(volume, spool_name(uid), kube::kNoTime) {
  if (spool_.size() > 0) whole_since_ = spool_.front().start;
}

void HeldWindows::cover(const api::Firing& firing) {
  firings_.push_back(firing);
  released_until_ = std::max(released_until_, firing.time);
}

std::vector<Upload> HeldWindows::pass(std::vector<Upload> windows, TriggerJudge::Verdict verdict,
                                      Duration before, Time now) {
  for (Upload& window : windows) hold(std::move(window));
  for (api::Firing firing : verdict.firings) {
    // News can come after the firing's end, and its mark is then in the window that was just cut.
    firing.end_time = std::max(firing.end_time, recorded_until_);
    firings_.push_back(std::move(firing));
  }
  std::optional<Upload> news;
  if (!verdict.firings.empty() || !verdict.notices.empty()) news = report(std::move(verdict), now);
  std::vector<Upload> released = release(kube::after(now, -before) - kLateNews);
  if (news) released.push_back(*std::move(news));
  std::erase_if(firings_, [&](const api::Firing& firing) { return firing.end_time <= recorded_until_; });
  return released;
}

void HeldWindows::hold(Upload window) {
  if (window.manifest.start == window.manifest.end) return;  // it only marks a gap
  while (spool_.size() > 0 && !spool_.has_room_for(window)) {
    drop_oldest();
    lacked_room_ = true;
  }
  if (whole_since_ == Time::max()) whole_since_ = window.manifest.start;
  recorded_until_ = window.manifest.end;
  spool_.push(std::move(window));
}

void HeldWindows::drop_oldest() {
  whole_since_ = spool_.front().end;
  lacked_room_ = false;
  spool_.pop();
}

std::vector<Upload> HeldWindows::release(Time expired_until) {
  std::vector<Upload> released;
  while (spool_.size() > 0) {
    Manifest window = spool_.front();
    const auto covers = [&](const api::Firing& firing) {
      return firing.start_time < window.end && window.start < firing.end_time;
    };
    // Windows are stored in order, so one that a firing has passed over is of no more use.
    const auto begins_later = [&](const api::Firing& firing) { return firing.start_time >= window.end; };
    if (std::ranges::any_of(firings_, covers)) {
      // Time within a firing can be missing, but not the time between two.
      const bool continues = std::ranges::any_of(firings_, [&](const api::Firing& firing) {
        return covers(firing) && firing.start_time < released_until_;
      });
      if (!continues) window.gap_reason.clear();
      if (Result<std::vector<std::string>> parts = spool_.read_front()) {
        released_until_ = window.end;
        released.push_back({std::move(window), *std::move(parts)});
      } else if (continues) {
        released.push_back(
            {.manifest = {.start = window.end, .end = window.end, .gap_reason = reason::kSpoolFailed}});
      }
      spool_.pop();
    } else if (window.end < expired_until || std::ranges::any_of(firings_, begins_later)) {
      drop_oldest();
    } else {
      break;
    }
  }
  return released;
}

Upload HeldWindows::report(TriggerJudge::Verdict verdict, Time now) const {
  const Time moment = std::max(now, recorded_until_ + Time::duration(1));
  Manifest manifest{
      .start = moment, .end = moment, .tally = {.quality = {.notices = std::move(verdict.notices)}}};
  for (api::Firing& firing : verdict.firings) {
    manifest.fired[api::cooldown_key(firing)] = firing.time;
    if (whole_since_ > firing.start_time) {
      firing.start_time = std::min(whole_since_, firing.time);
      manifest.tally.quality.notices[reason::kBeforeNotMet] = fmt::format(
          "the firing at {} has only {} before it, as {}",
          kube::format_time(std::chrono::floor<std::chrono::seconds>(firing.time)),
          format_duration(std::chrono::round<std::chrono::seconds>(firing.time - firing.start_time)),
          lacked_room_ ? "the node had no room for more: raise agent.spoolSize, or lower frequency"
                       : "that node's agent had recorded no more");
    }
    if (api::is_requested(firing)) continue;
    ++manifest.tally.firing_count;
    manifest.tally.firings.push_back(std::move(firing));
  }
  manifest.tally.trim();
  return {.manifest = std::move(manifest)};
}

}  // namespace podprof::agent
