#include "client/map/parameters.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

namespace nearfield::map {
namespace {

constexpr double kMostSquaresAcross = 2048;

template <size_t kCount>
std::optional<std::array<double, kCount>> NumbersOf(const Parameters& parameters,
                                                    const std::string& name) {
  const std::vector<std::string> parts = absl::StrSplit(TextOf(parameters, name), ',');
  if (parts.size() != kCount) return std::nullopt;
  std::array<double, kCount> numbers{};
  for (size_t i = 0; i < kCount; ++i) {
    if (!absl::SimpleAtod(parts[i], &numbers[i]) || !std::isfinite(numbers[i])) return std::nullopt;
  }
  return numbers;
}

}  // namespace

std::string TextOf(const Parameters& parameters, const std::string& name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

std::vector<std::string> FlagsOf(const Parameters& parameters) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : parameters) {
    if (name.starts_with("--")) flags.push_back(absl::StrCat(name, "=", value));
  }
  return flags;
}

absl::StatusOr<Moment> MomentOf(const Parameters& parameters) {
  if (uint64_t frame = 0; absl::SimpleAtoi(TextOf(parameters, "frame"), &frame)) {
    return Moment::At(frame);
  }
  if (const auto ago = NumbersOf<1>(parameters, "ago"))
    return Moment::Ago(absl::Seconds((*ago)[0]));
  if (!parameters.contains("frame") && !parameters.contains("ago")) return Moment();
  return absl::InvalidArgumentError("expected frame=N or ago=SECONDS");
}

absl::StatusOr<Sight> SightOf(const Parameters& parameters, const WorldSettings& world) {
  const auto [left, bottom, right, top] =
      NumbersOf<4>(parameters, "box").value_or(std::array<double, 4>{});
  for (const double size : {right - left, top - bottom}) {
    // Offsets must fit in floats.
    if (size <= 0 || size > 1e30) return absl::InvalidArgumentError("expected box=X0,Y0,X1,Y1");
  }
  const std::string view = world.space == Space::kVolume ? TextOf(parameters, "view") : "";
  Sight sight = {.across = view == "side" ? 1U : 0U,
                 .up = view == "side" || view == "front" ? 2U : 1U};
  sight.spans[sight.across] = {left, right};
  sight.spans[sight.up] = {bottom, top};
  if (const auto slab = NumbersOf<2>(parameters, "slab")) {
    sight.spans[3 - sight.across - sight.up] = {(*slab)[0], (*slab)[1]};
  }
  return sight;
}

absl::StatusOr<FrameOptions> FrameOptionsOf(const Parameters& parameters,
                                            const WorldSettings& world) {
  const absl::StatusOr<Sight> sight = SightOf(parameters, world);
  if (!sight.ok()) return sight.status();
  const auto [columns, rows] = NumbersOf<2>(parameters, "grid").value_or(std::array<double, 2>{});
  const auto crowd = NumbersOf<1>(parameters, "crowd");
  if (!crowd || std::min(columns, rows) < 1 || std::max(columns, rows) > kMostSquaresAcross) {
    return absl::InvalidArgumentError("expected grid=COLUMNS,ROWS and crowd=N");
  }
  return FrameOptions{*sight, static_cast<size_t>(columns), static_cast<size_t>(rows), (*crowd)[0],
                      TextOf(parameters, "color")};
}

}  // namespace nearfield::map
