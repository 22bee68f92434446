// Reads the files that some flags name, and reads them again whenever they change.
//
//   auto watch = FileWatch::Start({{"--tokens", path}}, "the earlier tokens stay",
//                                 [&](const FileWatch::Texts& texts) { return Use(texts[0]); });
//
// It has a thread of its own, and keeps no text but that of a pipe among other files.

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace nearfield::server {

struct FlagFile {
  std::string flag;
  std::string path;
};

class FileWatch {
 public:
  // One for each file, less any byte-order mark.
  using Texts = std::vector<std::string>;
  // Puts the texts to use, or else says why not and changes nothing.
  using Adopt = std::function<absl::Status(const Texts&)>;

  // Fails unless the files are adopted now. A later fault is logged, with its `consequence`.
  static absl::StatusOr<std::unique_ptr<FileWatch>> Start(std::vector<FlagFile> files,
                                                          std::string consequence, Adopt adopt);

 private:
  FileWatch(std::vector<FlagFile> files, std::string consequence, Adopt adopt)
      : files_(std::move(files)), consequence_(std::move(consequence)), adopt_(std::move(adopt)) {}

  absl::StatusOr<Texts> Read() const;
  void Watch(const std::stop_token& stop, size_t in_use) const;

  const std::vector<FlagFile> files_;
  const std::string consequence_;
  const Adopt adopt_;
  std::map<size_t, std::string> piped_;  // By position in `files_`.
  std::jthread thread_;
};

}  // namespace nearfield::server
