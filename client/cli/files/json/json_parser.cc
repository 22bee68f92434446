#include "client/cli/files/json/json_parser.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "nlohmann/json.hpp"

namespace nearfield::cli {
namespace {

// Hands the library its characters, and notes where each token starts, which the library does not.
class Feed {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    explicit Iterator(Feed* feed) : feed_(feed) {}

    char operator*() const { return static_cast<char>(feed_->Peek()); }
    Iterator& operator++() {
      feed_->Advance();
      return *this;
    }
    // An iterator is only ever compared with the end.
    bool operator==(const Iterator& /*end*/) const { return feed_->Peek() == TextInput::kEnd; }

   private:
    Feed* feed_;
  };

  Feed(TextInput& input, bool within_line) : input_(input), within_line_(within_line) {}

  // Where the latest token started. Call it once for each, so that the next is looked for.
  Place TakeTokenPlace() {
    before_token_ = true;
    return token_place_;
  }

 private:
  int Peek() {
    if (!stand_in_.empty()) return stand_in_.front();
    const int c = input_.Peek();
    const bool ends = within_line_ && IsLineEnd(c);
    const bool gap = c == ' ' || c == ',' || c == ':' || c == '\t' || IsLineEnd(c);
    if (before_token_ && (ends || !gap)) {
      before_token_ = false;
      token_place_ = input_.place();
      if (input_.Consume("NaN") || input_.Consume("Infinity") || input_.Consume("-Infinity")) {
        stand_in_ = "null";
        return stand_in_.front();
      }
    }
    return ends ? TextInput::kEnd : c;
  }

  void Advance() {
    if (stand_in_.empty()) {
      input_.Take();
    } else {
      stand_in_.remove_prefix(1);
    }
  }

  TextInput& input_;
  bool within_line_;
  bool before_token_ = true;
  Place token_place_;
  absl::string_view stand_in_;
};

// The library's wording is such as "[json.exception.parse_error.101] parse error at line 1, column
// 9: syntax error while parsing value - invalid literal; last read: '...'; expected ...".
std::string Explain(absl::string_view error) {
  if (const size_t dash = error.find(" - "); dash != absl::string_view::npos) {
    error.remove_prefix(dash + 3);
  }
  error = error.substr(0, error.find("; last read"));
  if (absl::StrContains(error, "number overflow")) return "the number is too large; mend it";
  if (absl::StrContains(error, "UTF-8")) {
    return "the text is not UTF-8; give the file's encoding, such as --encoding windows-1252";
  }
  if (absl::StrContains(error, "end of input") || absl::StrContains(error, "closing quote")) {
    return "the JSON ends too soon; complete it, or get the file again if it was cut short";
  }
  absl::string_view advice = "mend it";
  if (absl::StrContains(error, "invalid literal")) advice = "text needs double quotes";
  if (absl::StrContains(error, "unexpected '}'") || absl::StrContains(error, "unexpected ']'")) {
    advice = "look for a comma after the last item";
  }
  return absl::StrCat("this is not JSON (", error, "); ", advice);
}

// The library's SAX interface.
class Events {
 public:
  Events(Feed& feed, JsonHandler& handler) : feed_(feed), handler_(handler) {}

  bool null() { return Scalar("", Cell::Kind::kJsonText); }
  bool boolean(bool truth) { return Scalar(truth ? "true" : "false", Cell::Kind::kJsonText); }
  bool number_integer(int64_t negative) {
    return Scalar(negative == 0 ? "-0" : absl::StrCat(negative), Cell::Kind::kJsonNumber);
  }
  bool number_unsigned(uint64_t number) {
    return Scalar(absl::StrCat(number), Cell::Kind::kJsonNumber);
  }
  bool number_float(double /*number*/, const std::string& digits) {
    return Scalar(digits, Cell::Kind::kJsonNumber);
  }
  bool string(const std::string& text) { return Scalar(text, Cell::Kind::kJsonText); }
  static bool binary(const nlohmann::json::binary_t& /*never_in_text*/) { return false; }

  bool start_object(size_t /*size*/) { return Open(JsonHandler::Container::kObject); }
  bool start_array(size_t /*size*/) { return Open(JsonHandler::Container::kArray); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }
  bool key(const std::string& key) {
    feed_.TakeTokenPlace();
    handler_.Key(key);
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const std::exception& error) {
    return Keep(FaultAt(feed_.TakeTokenPlace(), Explain(error.what())));
  }

  const absl::Status& status() const { return status_; }

 private:
  bool Scalar(std::string text, Cell::Kind kind) {
    return Keep(handler_.Scalar({std::move(text), feed_.TakeTokenPlace(), kind}));
  }
  bool Open(JsonHandler::Container container) {
    return Keep(handler_.Open(container, feed_.TakeTokenPlace()));
  }
  bool Close() {
    feed_.TakeTokenPlace();
    return Keep(handler_.Close());
  }
  bool Keep(absl::Status status) {
    status_ = std::move(status);
    return status_.ok();
  }

  Feed& feed_;
  JsonHandler& handler_;
  absl::Status status_;
};

}  // namespace

absl::Status ParseJsonValue(TextInput& input, bool within_line, JsonHandler& handler) {
  Feed feed(input, within_line);
  Events events(feed, handler);
  nlohmann::json::sax_parse(Feed::Iterator(&feed), Feed::Iterator(&feed), &events,
                            nlohmann::json::input_format_t::json, /*strict=*/false,
                            /*ignore_comments=*/true);
  return events.status();
}

}  // namespace nearfield::cli
