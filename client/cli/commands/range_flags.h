// The flags that choose a range and the ids to leave out of it, for `query` and `watch`.
//
//   RangeFlags flags(RangeFlags::kForQuery);
//   flags.Declare(syntax);
//   absl::StatusOr<Range> range = flags.Chosen(world);  // Once CheckUsage has passed.
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/syntax.h"
#include "nearfield/world.h"

namespace nearfield::cli {

class RangeFlags {
 public:
  enum Use { kForQuery, kForView };

  explicit RangeFlags(Use use) : use_(use) {}

  void Declare(Syntax& syntax);
  absl::Status CheckUsage() const;

  // These require that CheckUsage has passed, and a world that was opened.
  bool is_box() const { return Is<Box>(); }
  bool is_segment() const { return Is<Segment>(); }
  bool is_polygon() const { return wkt_.has_value(); }
  bool is_nearest() const { return k_.has_value() && !is_segment(); }
  const std::optional<std::string>& around() const { return around_; }
  absl::StatusOr<Range> Chosen(const World& world) const;
  absl::StatusOr<ViewRange> ChosenForView(const World& world) const;
  absl::StatusOr<Ids> Excluded(const World& world) const;

 private:
  struct Choice {
    std::string flag;
    std::optional<Range> given;
  };

  template <typename Figure>
  bool Is() const {
    const std::optional<Range> given = Given();
    return given && std::holds_alternative<Figure>(*given);
  }
  std::optional<Range> Given() const;
  absl::Status CheckCompanions() const;

  Use use_;
  std::deque<Choice> choices_;  // All but --polygon and --around, which are read later.
  std::optional<std::string> wkt_;
  std::optional<std::string> around_;
  std::optional<double> radius_;
  std::optional<uint32_t> k_;
  std::optional<double> max_distance_;
  std::optional<Point> toward_;
  std::optional<double> angle_;
  std::optional<Heights> heights_;
  std::vector<std::string> excluded_;
};

}  // namespace nearfield::cli
