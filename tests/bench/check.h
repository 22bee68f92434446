// Turns an error into std::runtime_error, which ends the benchmark with its message.
//
//   const World world = Checked(client.CreateWorld("bench"));
//   Check(world.Drop());

#pragma once

#include <stdexcept>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace nearfield::bench {

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace nearfield::bench
