#include "client/cli/text/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/text/output.h"

namespace nearfield::cli {
namespace {

bool CanRedraw() {
  return isatty(STDERR_FILENO) != 0 && absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// "label [#####-----]  50%", in at most `width` columns.
std::string ProgressLine(absl::string_view label, size_t done, size_t total, size_t width) {
  constexpr size_t kLongestBar = 40;
  const auto share_of = [&](size_t whole) { return done >= total ? whole : whole * done / total; };
  const size_t text_width = label.size() + absl::string_view(" [] 100%").size();
  const size_t length = std::min(kLongestBar, width - std::min(width, text_width));
  std::string bar(share_of(length), '#');
  bar.resize(length, '-');
  return absl::StrFormat("%s [%s] %3d%%", label, bar, share_of(100)).substr(0, width);
}

}  // namespace

ProgressBar::ProgressBar(std::string label, size_t total)
    : label_(std::move(label)), total_(total), visible_(CanRedraw()) {}

ProgressBar::~ProgressBar() {
  if (visible_) Draw("");
}

void ProgressBar::Update(size_t done) {
  if (!visible_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  // Writing in the last column would wrap, and the next carriage return would miss this line.
  Draw(ProgressLine(label_, done, total_, TerminalWidth() - 1));
}

void ProgressBar::Draw(absl::string_view line) {
  Output terminal(STDERR_FILENO);
  terminal.Write(absl::StrCat("\r", line, "\x1b[K"));
  visible_ = terminal.Flush().ok();
}

}  // namespace nearfield::cli
