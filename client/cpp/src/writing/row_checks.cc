#include "client/cpp/src/writing/row_checks.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cpp/src/columns.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/polygons/wire.h"

namespace nearfield::internal {
namespace {

constexpr size_t kMaxDataLength = 4096;

[[gnu::cold]] absl::Status LengthError(const char* column, size_t size, const char* other,
                                       size_t expected) {
  return absl::InvalidArgumentError(
      absl::StrCat(column, " has ", size, " values, but ", other, " has ", expected));
}

absl::Status CheckIdType(const EntityColumns& rows, const WorldRules& rules) {
  if (!rows.ids.empty() && !rows.string_ids.empty()) return absl::InvalidArgumentError(kMixedIds);
  if (!rules.settings.has_value()) return absl::OkStatus();
  if (rules.settings->id_type == IdType::kInt && !rows.string_ids.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "world \"", rules.name, "\" has integer ids, but got \"",
        absl::CHexEscape(rows.string_ids.front().substr(0, kMaxStringIdLength)), "\""));
  }
  if (rules.settings->id_type == IdType::kString && !rows.ids.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "world \"", rules.name, "\" has string ids, but got the integer ", rows.ids.front()));
  }
  return absl::OkStatus();
}

absl::Status CheckDataSize(const EntityColumns& rows, size_t count) {
  const size_t bytes = rows.data.has_value() ? rows.data->size() : 0;
  if (rows.data_lengths.empty()) {
    if (bytes == 0 || (count > 0 && bytes % count == 0)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("data has ", bytes, " bytes, which ", count,
                                                   " rows cannot share; give data_lengths"));
  }
  if (!rows.data.has_value()) return absl::InvalidArgumentError("data_lengths needs data");
  const size_t sum = std::accumulate(rows.data_lengths.begin(), rows.data_lengths.end(), size_t{0});
  if (sum == bytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("data has ", bytes, " bytes, but data_lengths adds up to ", sum));
}

absl::Status CheckThirdAxis(const EntityColumns& rows, const WorldRules& rules) {
  const bool given = !rows.z.empty();
  if (given && rows.x.empty()) return LengthError("z", rows.z.size(), "x", 0);
  if (given && rows.max_z.size() != rows.max_x.size()) {
    return LengthError("max_z", rows.max_z.size(), "max_x", rows.max_x.size());
  }
  if (!rules.settings.has_value() || rows.x.empty()) return absl::OkStatus();
  const Space space = rules.settings->space;
  if (given == (space == Space::kVolume)) return absl::OkStatus();
  const char* fault = "is a volume, but got no z";
  if (space == Space::kPlane) fault = "is a plane, but got z; create it as a volume";
  if (space == Space::kEarth) fault = "is on the Earth, but got z; keep altitude in a field";
  return RowError(0, absl::StrCat("world \"", rules.name, "\" ", fault));
}

[[gnu::cold, gnu::noinline]] std::string FieldCalled(std::string_view name) {
  return absl::StrCat("field \"", SendableName(name), "\"");
}

[[gnu::noinline]] absl::Status CheckFields(const EntityColumns& rows, size_t count,
                                           const WorldRules& rules) {
  for (const auto& [name, values] : rows.fields) {
    if (values.size() != count) {
      return LengthError(FieldCalled(name).c_str(), values.size(), "ids", count);
    }
    if (std::ranges::count(rows.fields, name, &FieldColumn::name) > 1) {
      return absl::InvalidArgumentError(FieldCalled(name) + " is given twice");
    }
    if (!rules.settings.has_value()) {
      if (IsUtf8(name)) continue;
      return absl::InvalidArgumentError("the name of " + FieldCalled(name) + " is not UTF-8");
    }
    const std::vector<std::string>& known = rules.settings->fields;
    if (std::ranges::find(known, name) != known.end()) continue;
    return RowError(
        0, absl::StrCat("world \"", rules.name, "\" has no ", FieldCalled(name), "; it has ",
                        known.empty() ? "no fields" : absl::StrJoin(known, ", ")));
  }
  return absl::OkStatus();
}

bool CouldBeOnEarth(const EntityColumns& rows, size_t row) {
  return rows.z.empty() && kLongitudes.Holds(rows.x[row]) && kLongitudes.Holds(rows.max_x[row]) &&
         kLatitudes.Holds(rows.y[row]) && kLatitudes.Holds(rows.max_y[row]);
}

// What is wrong with a row that has a high corner, whose numbers are each legal.
[[gnu::noinline]] std::optional<std::string> BoxFault(const EntityColumns& rows, size_t row,
                                                      const WorldRules& rules) {
  const std::optional<WorldSettings>& settings = rules.settings;
  std::optional<std::string> fault;
  bool is_box = false;
  ForEachColumn([&](const auto& column) {
    if (column.low_given == nullptr || (rows.*column.given).empty() || fault.has_value()) return;
    const double high = (rows.*column.given)[row];
    const double low = (rows.*column.low_given)[row];
    is_box |= high != low;
    if (high >= low) return;
    const bool may_cross = column.on_earth == &kLongitudes && CouldBeOnEarth(rows, row);
    if (may_cross && (settings ? settings->space == Space::kEarth : rules.may_be_earth)) return;
    fault = absl::StrCat(column.name, " is ", Digits(high), ", less than ", column.low_name, ", ",
                         Digits(low));
    if (may_cross && !settings) *fault += "; to cross the antimeridian, use Client::OpenWorld";
  });
  if (fault.has_value() || !is_box) return fault;
  if (!rows.radius.empty() && rows.radius[row] != 0) {
    return absl::StrCat("radius is ", Digits(rows.radius[row]), ", but a box cannot have one");
  }
  if (!settings.has_value() || (!settings->wrap && settings->wrap_axes.empty())) return fault;
  return "it is a box, but a wrapping world holds only points and balls";
}

[[gnu::noinline]] std::optional<std::string> OutlineFault(const EntityColumns& rows, size_t row,
                                                          const WorldRules& rules) {
  const Polygon& outline = rows.outlines[row];
  if (outline.empty() && !rows.x.empty()) return std::nullopt;
  const std::optional<WorldSettings>& settings = rules.settings;
  const Space space = settings.has_value() ? settings->space : Space::kPlane;
  if (const absl::Status rings = outline.Check(space); !rings.ok())
    return std::string(rings.message());
  if (space == Space::kVolume) return "it is an outline, but a volume holds none";
  if (settings.has_value() && (settings->wrap || !settings->wrap_axes.empty())) {
    return "it is an outline, but a wrapping world holds none";
  }
  if (!rows.radius.empty() && rows.radius[row] != 0) {
    return absl::StrCat("radius is ", Digits(rows.radius[row]), ", but an outline cannot have one");
  }
  const size_t bytes = kRequestOverhead + kGroupOverhead + WireBytes(outline);
  if (bytes <= rules.max_request_size) return std::nullopt;
  return absl::StrCat("the outline takes ", bytes, " bytes, over the limit of ",
                      rules.max_request_size, " (--max-request-size)");
}

// Goes column by column, and each looks only at the rows before the first fault so far.
std::optional<BadRow> FindBadRowAmong(const Change& change, size_t first, size_t end,
                                      const WorldRules& rules) {
  const EntityColumns& rows = change.rows;
  std::optional<BadRow> bad;
  const auto refuse = [&](size_t row, std::string why) {
    bad = {row, std::move(why)};
    end = row;
  };
  const auto first_illegal = [&](const auto* values, const Legal& legal) -> size_t {
    size_t row = first;
    while (row < end && legal.Holds(values[row])) ++row;
    return row;
  };

  for (size_t row = first; !rows.string_ids.empty() && row < end; ++row) {
    if (const char* fault = StringIdFault(rows.string_ids[row])) refuse(row, fault);
  }
  const bool on_earth = rules.settings.has_value() && rules.settings->space == Space::kEarth;
  ForEachColumn([&](const auto& column) {
    const auto values = rows.*column.given;
    if (values.empty() || column.legal == nullptr) return;
    const Legal& legal = *(on_earth && column.on_earth != nullptr ? column.on_earth : column.legal);
    const size_t row = first_illegal(values.data(), legal);
    if (row < end) refuse(row, ValueFault(column.name, legal, values[row]));
  });
  for (const auto& [name, values] : rows.fields) {
    const size_t row = first_illegal(values.data(), kFinite);
    if (row < end) refuse(row, ValueFault(FieldCalled(name), kFinite, values[row]));
  }
  for (size_t row = first; !rows.max_x.empty() && row < end; ++row) {
    if (std::optional<std::string> fault = BoxFault(rows, row, rules)) refuse(row, *fault);
  }
  for (size_t row = first; !rows.outlines.empty() && row < end; ++row) {
    if (std::optional<std::string> fault = OutlineFault(rows, row, rules)) refuse(row, *fault);
  }
  const bool sends = change.verb == Verb::kSend;
  if (!rows.data.has_value() && !sends) return bad;
  const size_t equal_length = rows.data.value_or("").size() / change.size();
  for (size_t row = first; row < end; ++row) {
    size_t length = rows.data_lengths.empty() ? equal_length : rows.data_lengths[row];
    if (sends) length = change.MessageAt(row).size();
    if (length <= kMaxDataLength) continue;
    refuse(row, absl::StrCat("data has ", length, " bytes, over the limit of 4096"));
  }
  return bad;
}

}  // namespace

absl::Status CheckColumns(const Change& change, const WorldRules& rules) {
  const EntityColumns& rows = change.rows;
  if (absl::Status status = CheckIdType(rows, rules); !status.ok()) return status;

  const size_t count = change.size();
  const auto misfits = [count](auto column) { return !column.empty() && column.size() != count; };
  absl::Status status;
  std::pair<const char*, size_t> previous;
  ForEachColumn([&](const auto& column) {
    const size_t size = (rows.*column.given).size();
    std::pair<const char*, size_t> like("ids", count);
    if (column.low_given != nullptr) like = {column.low_name, (rows.*column.low_given).size()};
    if (column.paired) like = previous;
    if (size != like.second && (size != 0 || column.paired)) {
      status.Update(LengthError(column.name, size, like.first, like.second));
    }
    previous = {column.name, size};
  });
  if (!status.ok()) return status;
  if (status = CheckThirdAxis(rows, rules); !status.ok()) return status;
  if (!rows.fields.empty()) status = CheckFields(rows, count, rules);
  if (!status.ok()) return status;
  if (misfits(rows.data_lengths)) {
    return LengthError("data_lengths", rows.data_lengths.size(), "ids", count);
  }
  if (misfits(rows.outlines)) return LengthError("outlines", rows.outlines.size(), "ids", count);
  const bool sends = change.verb == Verb::kSend;
  if (sends && !change.message.has_value() && change.messages.size() != count) {
    return LengthError("data", change.messages.size(), "ids", count);
  }
  if (misfits(change.removal.priorities)) {
    return LengthError("priorities", change.removal.priorities.size(), "ids", count);
  }
  if (change.removal.priority.has_value() && !change.removal.priorities.empty()) {
    return absl::InvalidArgumentError("give priority or priorities, not both");
  }
  if (change.has_priorities() && rules.settings.has_value() && rules.settings->workers == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("world \"", rules.name, "\" is not stepped, so a ",
                     sends ? "message" : "remove", " has no priority"));
  }
  return CheckDataSize(rows, count);
}

absl::Status CheckFrame(uint64_t frame, const WorldRules& rules) {
  if (frame > kMaxFrame) {
    return absl::InvalidArgumentError(absl::StrCat("frame ", frame, " is over the limit of 2^53"));
  }
  if (!rules.settings.has_value()) return absl::OkStatus();
  if (rules.settings->workers != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "world \"", rules.name, "\" is stepped, so its ticks are its frames; give no frame"));
  }
  if (rules.settings->history_seconds != 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "world \"", rules.name, "\" has no history, so it takes no frame; create it with --history"));
}

// Flattened, so that a column that is not given costs a single put only one comparison.
[[gnu::flatten]] std::optional<BadRow> FindBadRow(const Change& change, const WorldRules& rules) {
  // A few rows at a time, so that the cost is about that of the rows up to the bad one.
  constexpr size_t kStride = 128;
  for (size_t first = 0; first < change.size(); first += kStride) {
    const size_t end = std::min(first + kStride, change.size());
    if (std::optional<BadRow> bad = FindBadRowAmong(change, first, end, rules)) return bad;
  }
  return std::nullopt;
}

}  // namespace nearfield::internal
