#include "client/cli/files/json/json_parser.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cstddef>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseCommentsFlag |
                            rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag |
                            rapidjson::kParseValidateEncodingFlag;

// RapidJSON's stream and its handler in one, so that each event knows where its token started.
class Parser : public rapidjson::BaseReaderHandler<> {
 public:
  Parser(TextInput& input, bool within_line, JsonHandler& handler)
      : input_(input), within_line_(within_line), handler_(handler) {}

  absl::Status Parse() {
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(*this, *this);
    if (!result.IsError() || !status_.ok()) return status_;
    return FaultAt(TokenPlace(), Explain(result.Code()));
  }

  char Peek() { return AtEnd() ? '\0' : static_cast<char>(input_.Peek()); }
  char Take() {
    if (AtEnd()) return '\0';
    const int c = input_.Peek();
    if (!token_ && c > ' ' && c != ',' && c != ':') token_ = input_.place();
    return input_.Take();
  }
  // A stream must have these, but they serve only offsets and parsing in place.
  static size_t Tell() { return 0; }
  static char* PutBegin() { return nullptr; }
  static void Put(char /*c*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

  bool Null() { return Scalar("", Cell::Kind::kJsonText); }
  bool Bool(bool truth) { return Scalar(truth ? "true" : "false", Cell::Kind::kJsonText); }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    const bool finite = absl::ascii_isdigit(text[text[0] == '-' ? 1 : 0]);
    return finite ? Scalar({text, size}, Cell::Kind::kJsonNumber) : Null();
  }
  bool String(const char* text, size_t size, bool /*copy*/) {
    // RapidJSON lets through the escape of a lone second half of a surrogate pair.
    if (IsUtf8({text, size})) return Scalar({text, size}, Cell::Kind::kJsonText);
    return Keep(FaultAt(TokenPlace(), "the text has half of a surrogate pair; mend its escape"));
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    handler_.Key({text, size});
    return Keep(absl::OkStatus());
  }
  bool StartObject() { return Keep(handler_.Open(JsonHandler::Container::kObject, TokenPlace())); }
  bool StartArray() { return Keep(handler_.Open(JsonHandler::Container::kArray, TokenPlace())); }
  bool EndObject(size_t /*size*/) { return Keep(handler_.Close()); }
  bool EndArray(size_t /*size*/) { return Keep(handler_.Close()); }

 private:
  bool AtEnd() {
    const int c = input_.Peek();
    return c == TextInput::kEnd || (within_line_ && IsLineEnd(c));
  }

  Place TokenPlace() const { return token_.value_or(input_.place()); }

  bool Scalar(std::string text, Cell::Kind kind) {
    return Keep(handler_.Scalar({std::move(text), TokenPlace(), kind}));
  }

  // Ends each event.
  bool Keep(absl::Status status) {
    token_.reset();
    status_ = std::move(status);
    return status_.ok();
  }

  std::string Explain(rapidjson::ParseErrorCode error) {
    if (error == rapidjson::kParseErrorNumberTooBig) return "the number is too large; mend it";
    if (error == rapidjson::kParseErrorStringInvalidEncoding) {
      return "the text is not UTF-8; give the file's encoding, such as --encoding windows-1252";
    }
    if (AtEnd())
      return "the JSON ends too soon; complete it, or get the file again if it was cut short";
    return absl::StrCat("this is not JSON (", rapidjson::GetParseError_En(error),
                        "); look for text without double quotes, or a comma too many or too few");
  }

  TextInput& input_;
  const bool within_line_;
  JsonHandler& handler_;
  std::optional<Place> token_;  // Where the one that is being read started.
  absl::Status status_;
};

}  // namespace

absl::Status ParseJsonValue(TextInput& input, bool within_line, JsonHandler& handler) {
  return Parser(input, within_line, handler).Parse();
}

}  // namespace nearfield::cli
