#include "server/wire/decode.h"

#include <algorithm>
#include <utility>

#include "server/limits/checks.h"
#include "server/wire/polygons.h"

namespace nearfield::server {
namespace {

// About what a group and a string id take in memory, besides what they take on the wire.
constexpr size_t kGroupBytes = sizeof(Group) + sizeof(v1::Entities);
constexpr size_t kStringIdBytes = 64;

absl::Status DecodeOutlines(const v1::Polygons& message, const World& world, Put& put) {
  const WorldSettings& settings = world.settings();
  const size_t rows = put.ids.size();
  NEARFIELD_TRY(CheckLength("the outlines' part_counts", message.part_counts_size(), rows));
  std::vector<SharedOutline> outlines;
  NEARFIELD_ASSIGN(outlines, DecodePolygons(message, settings.space_kind, /*offsets=*/false));
  const size_t first =
      std::ranges::find_if(outlines, [](const auto& one) { return one.get() != nullptr; }) -
      outlines.begin();
  if (first < rows && (settings.is_volume() || settings.has_seams())) {
    return Invalid("row ", first, ": it is an outline, but a ",
                   settings.is_volume() ? "volume" : "wrapping world", " holds none");
  }
  const size_t plain = std::ranges::find(outlines, nullptr, &SharedOutline::get) - outlines.begin();
  if (plain < rows && !put.has_position())
    return Invalid("row ", plain, ": it has neither an outline nor a position");
  if (first == rows) return absl::OkStatus();
  // The columns that are given must be whole before they are copied.
  const ColumnSet given = put.numbers.filled(kPosition);
  if (!(given & kVolumeColumns).empty()) NEARFIELD_TRY(CheckZ("z", true, world.name(), settings));
  const ColumnSet corners = !(given & kHighCorner).empty()  ? kLowCorner | kHighCorner
                            : !(given & kLowCorner).empty() ? kLowCorner
                                                            : ColumnSet();
  for (const Column& column : given | (corners - kVolumeColumns))
    NEARFIELD_TRY(CheckLength(column.name, put.numbers[column].size(), rows));
  SetOutlines(std::move(outlines), put);
  return absl::OkStatus();
}

absl::Status DecodePut(const v1::Put& message, const World& world, Put& put) {
  const v1::Entities& entities = message.entities();
  put.ids = DecodeIds(entities);
  put.update_only = message.update_only();
  put.own = message.own();
  put.teleport = message.teleport();
  ForEachEntityField(
      [&](const auto& field) { put.numbers[field.column] = Span((entities.*field.read)()); });
  ColumnSet named;
  for (const v1::Field& field : entities.fields()) {
    const absl::StatusOr<size_t> number = FindField(field.name(), world.name(), world.settings());
    NEARFIELD_TRY(number.status());
    const Column& column = Field(*number);
    if (named.Has(column)) return Invalid(world.settings().NameOf(column), " is there twice");
    named |= column;
    put.numbers[column] = Span(field.values());
  }
  if (!entities.owners().empty())
    return Invalid("a put cannot set owners; use `own`, or a handover");
  if (entities.outlines().ByteSizeLong() > 0)
    NEARFIELD_TRY(DecodeOutlines(entities.outlines(), world, put));
  if (entities.has_data() || !entities.data_lengths().empty()) {
    put.data.emplace(entities.data(), Span(entities.data_lengths()), put.ids.size());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Columns> DecodeColumns(const v1::Columns& message, const World& world) {
  Columns columns = FlagsOf(message);
  if (message.all_fields()) columns.fields = world.settings().all_fields();
  for (const std::string& name : message.fields()) {
    const absl::StatusOr<size_t> number = FindField(name, world.name(), world.settings());
    NEARFIELD_TRY(number.status());
    columns.fields |= 1 << *number;
  }
  return columns;
}

absl::StatusOr<std::vector<WhereColumn>> DecodeWhere(const WhereList& list, const World& world) {
  if (static_cast<size_t>(list.size()) > Filter::kMostWhere) {
    return Invalid("where has ", list.size(), " intervals, but may have at most ",
                   Filter::kMostWhere);
  }
  std::vector<WhereColumn> columns;
  for (const v1::Where& where : list) {
    const absl::StatusOr<size_t> number = FindField(where.field(), world.name(), world.settings());
    NEARFIELD_TRY(number.status());
    columns.push_back({*number, {Span(where.min())}, {Span(where.max())}});
  }
  return columns;
}

absl::StatusOr<Filter> DecodeFilter(const v1::TagFilter& tags, const WhereList& where,
                                    const World& world) {
  const absl::StatusOr<std::vector<WhereColumn>> columns = DecodeWhere(where, world);
  NEARFIELD_TRY(columns.status());
  Filter filter = {tags.any_tags(), tags.all_tags(), tags.no_tags()};
  for (const WhereColumn& column : *columns) {
    NEARFIELD_TRY(CheckWhere(column, 1, world.settings()));
    filter.where.push_back(column.At(0));
  }
  return filter;
}

absl::StatusOr<Exclusions> DecodeExclusions(const v1::Ids& ids, std::span<const uint32_t> counts,
                                            size_t queries, const World& world) {
  const IdColumn column = DecodeIds(ids);
  const absl::Status legal = CheckIds(column, world.name(), world.settings().id_type);
  if (!legal.ok()) return Invalid("excluded: ", legal.message());
  return Exclusions::From(column, counts, queries);
}

absl::StatusOr<Order> DecodeOrder(int order, std::optional<Order> natural, const World& world) {
  switch (order) {
    case v1::ORDER_UNSPECIFIED:
      if (natural) return *natural;
      // The order of a floating-point sum matters to a run that must be reproducible.
      return world.settings().stepped() ? Order::kId : Order::kNone;
    case v1::ORDER_NONE:
      return Order::kNone;
    case v1::ORDER_ID:
      return Order::kId;
    case v1::ORDER_DISTANCE:
      return Order::kDistance;
    case v1::ORDER_FRACTION:
      if (natural == Order::kFraction) return *natural;
      return Invalid("only the hits of a segment can be ordered by fraction");
    default:
      return Invalid("order is ", order, ", which this server does not know");
  }
}

absl::StatusOr<Batch> DecodeBatch(
    const google::protobuf::RepeatedPtrField<v1::UpdateGroup>& groups,
    const std::shared_ptr<const google::protobuf::MessageLite>& storage, const World& world,
    const Limits& limits) {
  if (static_cast<size_t>(groups.size()) > limits.max_groups) {
    return absl::ResourceExhaustedError(Text("the batch has ", groups.size(),
                                             " groups, over the limit of ", limits.max_groups,
                                             " (--max-groups); split it"));
  }
  Batch batch = {.storage = storage, .bytes = storage->ByteSizeLong() + kGroupBytes};
  batch.groups.reserve(groups.size());
  for (const v1::UpdateGroup& group : groups) {
    switch (group.kind_case()) {
      case v1::UpdateGroup::kPut:
        NEARFIELD_TRY(DecodePut(group.put(), world, std::get<Put>(batch.groups.emplace_back())));
        break;
      case v1::UpdateGroup::kRemove:
        batch.groups.emplace_back(Remove{DecodeIds(group.remove()),
                                         group.remove().report_removed(),
                                         group.remove().force(),
                                         {Span(group.remove().priorities())}});
        break;
      case v1::UpdateGroup::kHandover:
        batch.groups.emplace_back(Handover{DecodeIds(group.handover()), group.handover().to()});
        break;
      case v1::UpdateGroup::kSend:
        batch.groups.emplace_back(Sending{DecodeIds(group.send().ids()),
                                          {group.send().data().begin(), group.send().data().end()},
                                          {Span(group.send().priorities())}});
        batch.bytes += group.send().data_size() * kStringIdBytes;
        break;
      case v1::UpdateGroup::KIND_NOT_SET:
        if (!group.has_frame() || !group.GetReflection()->GetUnknownFields(group).empty())
          return Invalid("group ", batch.groups.size(), " is of no kind that this server knows");
        batch.groups.emplace_back(Remove());
    }
    if (group.has_frame()) {
      batch.stamps.resize(groups.size());
      batch.stamps[batch.groups.size() - 1] = group.frame();
    }
    if (const Put* put = std::get_if<Put>(&batch.groups.back())) batch.bytes += put->OutlineBytes();
    batch.bytes += kGroupBytes + IdsOf(batch.groups.back()).strings.size() * kStringIdBytes;
  }
  NEARFIELD_TRY(CheckBatch(batch, world.name(), world.settings()));
  return batch;
}

absl::Status CheckSameWorld(const World& world, std::string_view name) {
  if (name.empty() || name == world.name()) return absl::OkStatus();
  return Invalid("this stream serves world ", Quoted(world.name()), ", not ", Quoted(name),
                 "; open another");
}

absl::Status CheckIncarnation(const World& world, uint64_t incarnation) {
  if (incarnation == 0 || incarnation == world.incarnation()) return absl::OkStatus();
  return absl::FailedPreconditionError(Text("world ", Quoted(world.name()), " has incarnation ",
                                            world.incarnation(), ", not ", incarnation,
                                            "; put everything again"));
}

}  // namespace nearfield::server
