#include "client/cli/files/text_input.h"

#include <iconv.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace nearfield::cli {
namespace {

constexpr size_t kReadSize = size_t{64} * 1024;
constexpr size_t kSampleSize = size_t{256} * 1024;
constexpr size_t kPieceSize = 4096;

// Null if there is no such encoding. ICU's tables of the DOS and Korean code pages are IBM's, and
// misread what Windows saves, so this is iconv.
std::shared_ptr<void> OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return nullptr;
  return {converter, iconv_close};
}

}  // namespace

// To iconv, no name means the locale's encoding.
bool IsEncoding(const std::string& name) { return !name.empty() && OpenConverter(name); }

TextInput::TextInput(std::FILE* file, const std::optional<std::string>& encoding) : file_(file) {
  const std::string block = ReadBlock();
  UErrorCode error = U_ZERO_ERROR;
  const char* const marked = ucnv_detectUnicodeSignature(
      block.data(), static_cast<int32_t>(block.size()), nullptr, &error);
  encoding_ = marked != nullptr ? marked : encoding.value_or("UTF-8");
  if (ucnv_compareNames(encoding_.c_str(), "UTF-8") != 0) converter_ = OpenConverter(encoding_);
  Decode(block);
  // A second program may have added a mark to the first one's.
  while (Consume(kByteOrderMark)) place_ = {};
}

bool TextInput::Consume(absl::string_view text) {
  if (Ahead(text.size()) != text) return false;
  for (size_t i = 0; i < text.size(); ++i) Take();
  return true;
}

absl::string_view TextInput::TakeSomeOfLine() {
  const absl::string_view ahead = Ahead(kPieceSize + 1);
  const absl::string_view piece = ahead.substr(0, kPieceSize);
  size_t size = std::ranges::find_if(piece, [](char c) { return IsLineEnd(c); }) - piece.begin();
  if (size < piece.size()) {
    size += ahead.substr(size, 2) == "\r\n" ? 2 : 1;
    place_ = {place_.line + 1, 1};
  }
  next_ += size;
  return ahead.substr(0, size);
}

void TextInput::SkipLine() {
  for (const size_t line = place_.line; place_.line == line && Peek() != kEnd;) TakeSomeOfLine();
}

absl::string_view TextInput::Ahead(size_t size) {
  if (text_.size() - next_ < size) Fill(size);
  return absl::string_view(text_).substr(next_, size);
}

TextInput TextInput::Sample() {
  absl::string_view text = Ahead(kSampleSize);
  // Part of a row would be misleading.
  if (text.size() == kSampleSize) text = text.substr(0, text.find_last_of("\r\n"));
  return {text, place_};
}

void TextInput::Fill(size_t size) {
  if (file_ == nullptr) return;
  text_.erase(0, next_);
  next_ = 0;
  while (text_.size() < size && file_ != nullptr) Decode(ReadBlock());
}

std::string TextInput::ReadBlock() {
  std::string block(kReadSize, '\0');
  block.resize(std::fread(block.data(), 1, block.size(), file_));
  if (std::ferror(file_) != 0) {
    status_ = absl::DataLossError(
        absl::StrCat(std::generic_category().message(errno), "; give the path of a readable file"));
  }
  bytes_read_ += block.size();
  if (block.size() < kReadSize) file_ = nullptr;
  return block;
}

void TextInput::Decode(const std::string& block) {
  if (!converter_) {
    text_ += block;
    return;
  }
  undecoded_ += block;
  char* in = undecoded_.data();
  size_t left = undecoded_.size();
  std::string decoded(16 * (left + 1), '\0');  // More than any encoding needs.
  char* out = decoded.data();
  size_t room = decoded.size();
  const bool whole = iconv(converter_.get(), &in, &left, &out, &room) != SIZE_MAX;
  const bool valid = whole || (errno == EINVAL && file_ != nullptr);
  // Some converters hold back a letter until they know that no accent follows.
  if (file_ == nullptr) iconv(converter_.get(), nullptr, nullptr, &out, &room);
  text_.append(decoded.data(), out);
  undecoded_.erase(0, undecoded_.size() - left);
  if (valid) return;
  file_ = nullptr;
  while (Peek() != kEnd) Take();
  status_.Update(
      absl::DataLossError(absl::StrCat("line ", place_.line, ": the text is not valid ", encoding_,
                                       "; the file is damaged, or needs another --encoding")));
}

}  // namespace nearfield::cli
