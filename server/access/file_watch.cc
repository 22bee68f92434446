#include "server/access/file_watch.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string_view>
#include <system_error>

#include "absl/hash/hash.h"
#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::chrono::milliseconds kReadEvery(500);

absl::StatusOr<std::string> ReadText(const FlagFile& source) {
  std::ifstream file(source.path);
  std::string text;
  for (std::string line; std::getline(file, line);) text.append(line).push_back('\n');
  if (!file.eof()) {
    return Invalid("cannot read ", source.flag, " ", source.path, ": ", std::strerror(errno));
  }
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

size_t Fingerprint(const absl::StatusOr<FileWatch::Texts>& texts) {
  return texts.ok() ? absl::HashOf(*texts) : absl::HashOf(texts.status().message());
}

// A pipe can be read only once.
bool CanBeReadAgain(const FlagFile& file) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file.path, ignored);
}

}  // namespace

absl::StatusOr<std::unique_ptr<FileWatch>> FileWatch::Start(std::vector<FlagFile> files,
                                                            std::string consequence, Adopt adopt) {
  std::unique_ptr<FileWatch> watch(
      new FileWatch(std::move(files), std::move(consequence), std::move(adopt)));
  const absl::StatusOr<Texts> texts = watch->Read();
  NEARFIELD_TRY(texts.status());
  NEARFIELD_TRY(watch->adopt_(*texts));
  if (std::ranges::none_of(watch->files_, CanBeReadAgain)) return watch;
  for (size_t i = 0; i < texts->size(); ++i) {
    if (!CanBeReadAgain(watch->files_[i])) watch->piped_[i] = (*texts)[i];
  }
  watch->thread_ = std::jthread([&self = *watch, first = Fingerprint(texts)](
                                    const std::stop_token& stop) { self.Watch(stop, first); });
  return watch;
}

absl::StatusOr<FileWatch::Texts> FileWatch::Read() const {
  Texts texts;
  for (size_t i = 0; i < files_.size(); ++i) {
    absl::StatusOr<std::string> text = piped_.contains(i) ? piped_.at(i) : ReadText(files_[i]);
    NEARFIELD_TRY(text.status());
    texts.push_back(*std::move(text));
  }
  return texts;
}

void FileWatch::Watch(const std::stop_token& stop, size_t in_use) const {
  std::mutex unshared;
  std::unique_lock asleep(unshared);
  std::condition_variable_any never;
  size_t previous = in_use;
  size_t settled = in_use;
  while (!never.wait_for(asleep, stop, kReadEvery, [&] { return stop.stop_requested(); })) {
    const absl::StatusOr<Texts> texts = Read();
    const size_t seen = Fingerprint(texts);
    // They must read the same twice, or a file that is half written could be adopted.
    if (std::exchange(previous, seen) != seen) continue;
    const bool is_news = std::exchange(settled, seen) != seen;
    if (seen == in_use) continue;
    const absl::Status adopted = texts.ok() ? adopt_(*texts) : texts.status();
    // A failure is tried again, since it may have been for want of descriptors.
    if (adopted.ok()) in_use = seen;
    if (!adopted.ok() && is_news) spdlog::error("{}; {}", Text(adopted.message()), consequence_);
  }
}

}  // namespace nearfield::server
