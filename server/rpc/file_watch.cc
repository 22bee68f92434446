#include "server/rpc/file_watch.h"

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
#include "server/world/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::chrono::milliseconds kReadEvery(500);

absl::StatusOr<FileWatch::Texts> Read(const std::vector<FlagFile>& files) {
  FileWatch::Texts texts;
  for (const auto& [flag, path] : files) {
    std::ifstream file(path);
    std::string& text = texts.emplace_back();
    for (std::string line; std::getline(file, line);) text.append(line).push_back('\n');
    if (!file.eof()) return Invalid("cannot read ", flag, " ", path, ": ", std::strerror(errno));
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  }
  return texts;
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
  const absl::StatusOr<Texts> texts = Read(files);
  NEARFIELD_TRY(texts.status());
  NEARFIELD_TRY(adopt(*texts));
  std::unique_ptr<FileWatch> watch(
      new FileWatch(std::move(files), std::move(consequence), std::move(adopt)));
  if (std::ranges::all_of(watch->files_, CanBeReadAgain)) {
    watch->thread_ = std::jthread([&self = *watch, first = Fingerprint(texts)](
                                      const std::stop_token& stop) { self.Watch(stop, first); });
  }
  return watch;
}

void FileWatch::Watch(const std::stop_token& stop, size_t handled) const {
  std::mutex unshared;
  std::unique_lock asleep(unshared);
  std::condition_variable_any never;
  size_t previous = handled;
  while (!never.wait_for(asleep, stop, kReadEvery, [&] { return stop.stop_requested(); })) {
    const absl::StatusOr<Texts> texts = Read(files_);
    const size_t seen = Fingerprint(texts);
    // They must read the same twice, or a file that is half written could be adopted.
    if (std::exchange(previous, seen) != seen || std::exchange(handled, seen) == seen) continue;
    const absl::Status adopted = texts.ok() ? adopt_(*texts) : texts.status();
    if (!adopted.ok()) spdlog::error("{}; {}", Text(adopted.message()), consequence_);
  }
}

}  // namespace nearfield::server
