#include "server/calls/decode.h"

#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// About what a group and a string id take in memory, besides what they take on the wire.
constexpr size_t kGroupBytes = 512;
constexpr size_t kStringIdBytes = 64;

Put DecodePut(const v1::Put& message) {
  const v1::Entities& entities = message.entities();
  Put put = {
      .ids = DecodeIds(entities), .update_only = message.update_only(), .own = message.own()};
  ForEachEntityField(
      [&](const auto& field) { put.numbers[field.column] = Span((entities.*field.read)()); });
  if (entities.has_data() || !entities.data_lengths().empty()) {
    put.data.emplace(entities.data(), Span(entities.data_lengths()), put.ids.size());
  }
  return put;
}

}  // namespace

TagFilter Decode(const v1::TagFilter& filter) {
  return {filter.any_tags(), filter.all_tags(), filter.no_tags()};
}

absl::StatusOr<Order> DecodeOrder(int order, bool nearest, const World& world) {
  switch (order) {
    case v1::ORDER_UNSPECIFIED:
      if (nearest) return Order::kDistance;
      // The order of a floating-point sum matters to a run that must be reproducible.
      return world.settings().stepped() ? Order::kId : Order::kNone;
    case v1::ORDER_NONE:
      return Order::kNone;
    case v1::ORDER_ID:
      return Order::kId;
    case v1::ORDER_DISTANCE:
      return Order::kDistance;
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
        batch.groups.emplace_back(DecodePut(group.put()));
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
      case v1::UpdateGroup::KIND_NOT_SET:
        return Invalid("group ", batch.groups.size(), " is of no kind that this server knows");
    }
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
