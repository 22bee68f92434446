// What tests through the client check statuses and wait with.
//
//   World world = Must(client.CreateWorld("arena"));
//   EXPECT_THAT(world.Query(bad), Fails(absl::StatusCode::kInvalidArgument, "row 0"));

#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#define ASSERT_OK(status) ASSERT_EQ((status), absl::OkStatus())
#define EXPECT_OK(status) EXPECT_EQ((status), absl::OkStatus())

namespace nearfield::test {

using Code = absl::StatusCode;

// The value, or an exception that fails the test.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a status, or a result, with this code and a message that holds `words`.
inline auto Fails(Code code, const std::string& words = "") {
  return testing::ResultOf(
      "status", [](const auto& result) { return StatusOf(result).ToString(); },
      testing::AllOf(testing::StartsWith(absl::StatusCodeToString(code)),
                     testing::HasSubstr(words)));
}

// Whether `condition` comes true within a minute.
inline bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

// For a writer whose handle did not know its world's settings. Its first change waits a second for
// them, and they may take longer. `change` must be refused either way, but with `words` only once
// they have come.
inline void AwaitSettings(const std::function<absl::Status()>& change, const std::string& words) {
  const auto patience_ends = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  EXPECT_TRUE(Eventually([&] {
    if (testing::Matches(Fails(Code::kInvalidArgument, words))(change())) return true;
    if (std::chrono::steady_clock::now() < patience_ends) ADD_FAILURE() << "it did not wait";
    return false;
  }));
}

}  // namespace nearfield::test
