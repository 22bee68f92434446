#include "client/cli/files/text_input.h"

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace nearfield::cli {
namespace {

constexpr size_t kBlockSize = size_t{64} * 1024;
constexpr size_t kSampleSize = size_t{256} * 1024;

struct Mark {
  absl::string_view bytes;
  const char* encoding;  // Empty if there is nothing to convert.
};

// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::array<Mark, 5> kMarks = {{
    {kByteOrderMark, ""},
    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

std::string EncodingOf(absl::string_view start, const std::optional<std::string>& stated) {
  for (const Mark& mark : kMarks) {
    if (absl::StartsWith(start, mark.bytes)) return mark.encoding;
  }
  return stated.value_or("");
}

// Null if there is no such encoding.
iconv_t OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter;
}

}  // namespace

bool IsEncoding(const std::string& name) {
  // To iconv, no name means the locale's encoding.
  iconv_t converter = name.empty() ? nullptr : OpenConverter(name);
  return converter != nullptr && iconv_close(converter) == 0;
}

TextInput::TextInput(std::FILE* file, const std::optional<std::string>& encoding) : file_(file) {
  ReadBlock();
  encoding_ = EncodingOf(undecoded_, encoding);
  if (!encoding_.empty()) {
    converter_.reset(OpenConverter(encoding_));
    if (!converter_) {
      status_.Update(absl::UnimplementedError(
          absl::StrCat("this system cannot read ", encoding_, "; save the file as UTF-8")));
    }
  }
  Decode();
  // A second program may have added a mark to the first one's.
  while (Consume(kByteOrderMark)) place_ = {};
}

bool TextInput::Consume(absl::string_view text) {
  if (Ahead(text.size()) != text) return false;
  for (size_t i = 0; i < text.size(); ++i) Take();
  return true;
}

void TextInput::SkipLine() {
  while (Peek() != kEnd && !IsLineEnd(Peek())) Take();
  if (Peek() == '\r') Take();
  if (Peek() == '\n') Take();
}

void TextInput::SkipWhitespace() {
  while (Peek() != kEnd && absl::ascii_isspace(static_cast<unsigned char>(Peek()))) Take();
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
  while (text_.size() < size && file_ != nullptr && status_.ok()) {
    ReadBlock();
    Decode();
  }
}

void TextInput::ReadBlock() {
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + kBlockSize);
  const size_t size = std::fread(undecoded_.data() + kept, 1, kBlockSize, file_);
  if (std::ferror(file_) != 0) {
    status_ = absl::DataLossError(
        absl::StrCat(std::generic_category().message(errno), "; give the path of a readable file"));
  }
  undecoded_.resize(kept + size);
  bytes_read_ += size;
  if (size < kBlockSize) file_ = nullptr;
}

void TextInput::Decode() {
  if (!converter_) {
    text_ += undecoded_;
    undecoded_.clear();
    return;
  }
  char* in = undecoded_.data();
  size_t in_left = undecoded_.size();
  const auto convert = [&](char** from, size_t* from_left) {
    std::array<char, 4096> block;
    char* out = block.data();
    size_t room = block.size();
    const bool stopped = iconv(converter_.get(), from, from_left, &out, &room) == SIZE_MAX;
    const int error = stopped ? errno : 0;
    text_.append(block.data(), out);
    return error;
  };
  int error = E2BIG;
  while (error == E2BIG) error = convert(&in, &in_left);
  // Some converters hold back a letter until they know that no accent follows.
  if (error == 0 && file_ == nullptr) error = convert(nullptr, nullptr);
  undecoded_.erase(0, undecoded_.size() - in_left);

  // EINVAL is a character that the next block completes.
  if (error == 0 || (error == EINVAL && file_ != nullptr)) return;
  while (next_ < text_.size()) Take();
  status_.Update(absl::DataLossError(absl::StrFormat(
      "line %d: the text is not valid %s; the file is damaged, or needs another --encoding",
      place_.line, encoding_)));
}

}  // namespace nearfield::cli
