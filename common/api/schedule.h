#pragma once

#include "common/api/session.h"

// ProfileSchedule. crds/profileschedules.yaml describes each field.
namespace podprof::api {

struct SessionTemplate {
  kube::ObjectMeta meta;  // labels and annotations only
  SessionSpec spec;
};

struct ScheduleSpec {
  std::string schedule;
  std::string time_zone;
  bool suspend = false;
  std::string concurrency_policy = "Allow";
  std::optional<int64_t> starting_deadline_seconds;
  int64_t history_limit = 3;
  SessionTemplate session;
};

struct ScheduleStatus {
  std::vector<kube::Condition> conditions;
  int64_t observed_generation = -1;
  std::vector<std::string> active;
  Time last_schedule_time;
  Time last_successful_time;
  Time next_schedule_time;
  bool operator==(const ScheduleStatus&) const = default;
};

struct ProfileSchedule {
  kube::ObjectMeta meta;
  ScheduleSpec spec;
  ScheduleStatus status;

  static ProfileSchedule from_json(const kube::Json& object);
};

kube::Json to_json(const ScheduleStatus& status);

}  // namespace podprof::api
