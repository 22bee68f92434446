// A progress bar that shows on standard error if that is a terminal, and erases itself at the end.
//
//   ProgressBar bar("importing", rows.size());
//   for (size_t i = 0; i < rows.size(); ++i) bar.Update(i);
//
// Not thread-safe.

#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

class ProgressBar {
 public:
  ProgressBar(std::string label, size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Cheap enough to call for every row: it redraws at most ten times a second.
  void Update(size_t done);

 private:
  void Draw(absl::string_view line);

  std::string label_;
  size_t total_;
  bool visible_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace nearfield::cli
