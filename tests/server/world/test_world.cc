#include "tests/server/world/test_world.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "server/writers/writer_link.h"

namespace nearfield::server {
namespace {

constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

IdColumn BatchBuilder::IdsAsColumn(const Names& ids) {
  auto& integers = Keep<std::vector<uint64_t>>();
  IdColumn column;
  for (const Name& id : Keep<Names>() = ids) {
    if (id.text.empty()) {
      integers.push_back(id.integer);
    } else {
      column.strings.push_back(id.text);
    }
  }
  column.integers = integers;
  return column;
}

BatchBuilder& BatchBuilder::Put(const std::vector<Change>& rows, bool update_only) {
  struct Values {
    ByColumn<std::vector<double>> reals;
    std::vector<uint64_t> tags;
    std::string data;
    std::vector<uint32_t> lengths;
  };
  auto& values = Keep<Values>();
  const bool boxes = std::ranges::any_of(
      rows, [](const Change& row) { return row.position && !row.position->IsPoint(); });
  Names ids;
  for (const Change& row : rows) {
    ids.push_back(row.id);
    for (int axis = 0; rows[0].position && axis < (volume_ ? 3 : 2); ++axis) {
      values.reals[Low(axis)].push_back(row.position->min[axis]);
      if (boxes) values.reals[High(axis)].push_back(row.position->max[axis]);
    }
    if (rows[0].radius) values.reals[kRadius].push_back(*row.radius);
    if (rows[0].tags) values.tags.push_back(*row.tags);
    if (rows[0].ttl) values.reals[kTtl].push_back(*row.ttl);
    if (rows[0].lifetime) values.reals[kLifetime].push_back(*row.lifetime);
    for (const auto& [field, value] : row.fields) values.reals[Field(field)].push_back(value);
    if (rows[0].data) {
      values.data += *row.data;
      values.lengths.push_back(row.data->size());
    }
  }
  server::Put put = {IdsAsColumn(ids)};
  for (const Column& column : values.reals.filled())
    put.numbers[column] = std::span<const double>(values.reals[column]);
  put.numbers[kTags] = std::span<const uint64_t>(values.tags);
  std::vector<SharedOutline> outlines;
  outlines.reserve(rows.size());
  for (const Change& row : rows) outlines.push_back(row.outline);
  if (std::ranges::any_of(outlines, &SharedOutline::get)) SetOutlines(std::move(outlines), put);
  put.update_only = update_only;
  if (!values.lengths.empty()) put.data.emplace(values.data, values.lengths, rows.size());
  groups_.emplace_back(std::move(put));
  return *this;
}

BatchBuilder& BatchBuilder::Own(const std::vector<Change>& rows) {
  std::get<server::Put>(Put(rows).groups_.back()).own = true;
  return *this;
}

BatchBuilder& BatchBuilder::Remove(const Names& ids, bool force, std::optional<uint64_t> priority) {
  auto& priorities = Keep<std::vector<uint64_t>>();
  if (priority) priorities.push_back(*priority);
  groups_.emplace_back(
      server::Remove{IdsAsColumn(ids), /*report_removed=*/true, force, {priorities}});
  return *this;
}

BatchBuilder& BatchBuilder::RemoveQuietly(const Names& ids) {
  groups_.emplace_back(server::Remove{IdsAsColumn(ids)});
  return *this;
}

BatchBuilder& BatchBuilder::Handover(const Names& ids, const std::string& to) {
  groups_.emplace_back(server::Handover{IdsAsColumn(ids), Keep<std::string>() = to});
  return *this;
}

BatchBuilder& BatchBuilder::Send(const Names& ids, const std::string& data,
                                 std::optional<uint64_t> priority) {
  auto& priorities = Keep<std::vector<uint64_t>>();
  if (priority) priorities.push_back(*priority);
  groups_.emplace_back(Sending{IdsAsColumn(ids), {Keep<std::string>() = data}, {priorities}});
  return *this;
}

Names NamesOf(const IdList& ids) {
  Names names;
  for (size_t row = 0; row < ids.size(); ++row) names.emplace_back(ids[row]);
  return names;
}

Names NamesOf(const Entities& entities) {
  Names names;
  for (const Entity& entity : entities) names.push_back(entity.id);
  return names;
}

Entities RowsOf(const EntityTable& table) {
  Entities rows;
  for (size_t row = 0; row < table.size(); ++row) {
    Entity& entity = rows.emplace_back(Entity{table.ids[row]});
    const auto has = [&](const Column& column) {
      if (!table[column].empty() && table[column].size() != table.size()) {
        throw std::runtime_error("a column is not as long as the ids");
      }
      return !table[column].empty();
    };
    const auto real = [&](const Column& column) {
      return has(column) ? table.Real(column, row) : 0;
    };
    for (const Column& column : kPosition) has(column);
    if (has(kX)) entity.position = table.position(row);
    if (has(kOutline) && table.outline(row) != nullptr) entity.rings = table.outline(row)->rings();
    entity.position.outline = nullptr;
    entity.fraction = real(kFractionColumn);
    for (int axis = 0; axis < 3; ++axis) {
      entity.touch[axis] = real(kSchema[kTouchX.index + axis]);
      entity.normal[axis] = real(kSchema[kNormalX.index + axis]);
    }
    if (has(kTags)) entity.tags = table[kTags][row];
    if (!table.data.empty()) entity.data = table.data[row];
    entity.ttl = real(kTtl);
    entity.lifetime = real(kLifetime);
    entity.distance = real(kDistanceColumn);
    entity.offset = {real(kDx), real(kDy), real(kDz)};
    for (size_t field = 0; field < kMostFields; ++field) entity.fields[field] = real(Field(field));
  }
  return rows;
}

Range RangeOf(const Question& question) {
  if (question.shape == RangeKind::kSegment)
    return Segment{question.center, question.way, question.radius, question.k};
  if (question.shape == RangeKind::kCone)
    return Cone{question.center, question.way, question.radius, question.degrees};
  if (question.shape == RangeKind::kPolygon)
    return Polygon{question.polygon.get(), question.box.min.z, question.box.max.z};
  if (question.shape == RangeKind::kBox) {
    return question.around ? BoxRange::Reaching(question.box.max)
                           : BoxRange{question.box, question.center};
  }
  const Circle circle = {question.around ? Point() : question.center, question.radius};
  return question.shape == RangeKind::kCircle ? Range(circle) : Nearest{circle, question.k};
}

Exclusions ExclusionsOf(const Names& ids) {
  IdList list;
  for (const Name& id : ids) list.Add(id.id());
  return *Exclusions::From(list.AsColumn(), {}, 1);
}

Put PutOf(IdColumn ids, std::initializer_list<std::span<const double>> position) {
  Put put = {std::move(ids)};
  auto column = ((kLowCorner | kHighCorner) - kVolumeColumns).begin();
  for (const std::span<const double> values : position) {
    put.numbers[*column] = values;
    ++column;
  }
  return put;
}

std::optional<Entities> Ask(const Reading& reading, const Question& question,
                            const AnswerForm& form) {
  const Exclusions excluded = ExclusionsOf(question.excluded);
  const Query query = {RangeOf(question), question.around, question.filter, excluded.Of(0)};
  EntityTable table;
  const auto entered = reading.Enter();
  WorkBudget glance = WorkBudget::Glance();
  Found found = reading.Search(query, form, kNoLimit, glance, table);
  if (found.result == Found::Result::kOverBudget) {
    WorkBudget slice = WorkBudget::Slice();
    found = reading.Search(query, form, kNoLimit, slice, table);
  }
  if (found.result == Found::Result::kUnknownCenter) return std::nullopt;
  if (found.result != Found::Result::kAnswered ||
      table.size() != (form.count_only ? 0 : found.count)) {
    throw std::runtime_error("the query was not answered, or its count is not that of its rows");
  }
  return form.count_only ? Entities(found.count, Entity{0}) : RowsOf(table);
}

std::map<Name, Names> NeighborsIn(const Reading& reading, const NeighborsRequest& request) {
  WorkBudget budget = WorkBudget::Slice();
  NeighborsRun run(reading.Freeze(request.Needs(), budget), request, kNoLimit);
  for (; !run.done(); budget = WorkBudget(2000)) Check(run.Advance(budget));
  const IdList& ids = run.snapshot().table().ids;
  std::map<Name, Names> lists;
  for (const Row subject : run.subjects()) {
    Names& list = lists[ids[subject]];
    for (const Row row : run.NeighborsOf(subject)) list.emplace_back(ids[row]);
  }
  return lists;
}

Pairs OverlapsIn(const Reading& reading, const OverlapsRequest& request) {
  WorkBudget budget = WorkBudget::Slice();
  OverlapsRun run(reading.Freeze(request.Needs(), budget), request, kNoLimit);
  for (; !run.done(); budget = WorkBudget(2000)) Check(run.Advance(budget));
  const IdList& ids = run.snapshot().table().ids;
  Pairs pairs;
  for (size_t pair = 0; pair < run.pair_count(); ++pair)
    pairs.emplace_back(ids[run.lower(pair)], ids[run.higher(pair)]);
  return pairs;
}

Outcome TestWorld::Apply(const Batch& batch) const {
  Check(CheckBatch(batch, world_->name(), world_->settings()));
  WriterLink link(world_->intake(), {}, kNoLimit);
  link.Offer({.sequence = 1, .batch = batch, .tell_at_once = true});
  WorkBudget budget = WorkBudget::Glance();
  while (link.Advance(now, budget) == WriterLink::State::kWorking) budget = WorkBudget::Slice();
  if (!link.settled() && world_->Settle(now).published)
    link.Advance(now, budget = WorkBudget::Slice());
  if (!link.settled()) throw std::runtime_error("the batch was not applied");
  const std::shared_ptr<const Notice> notice = link.TakeAcks().back().notice;
  return notice ? notice->outcome : Outcome();
}

Names TestWorld::Put(const std::vector<Change>& rows, bool update_only) const {
  return NamesOf(
      Apply(BatchBuilder(world_->settings().is_volume()).Put(rows, update_only).Build()).absent);
}

Names TestWorld::Remove(const Names& ids) const {
  return NamesOf(Apply(BatchBuilder().Remove(ids).Build()).removed);
}

Names TestWorld::Ids(const Question& query) const {
  const Order order = query.shape == RangeKind::kNearest   ? Order::kDistance
                      : query.shape == RangeKind::kSegment ? Order::kFraction
                                                           : Order::kId;
  return NamesOf(Ask(world_->Read(), query, {.order = order}).value());
}

Entities TestWorld::All() const {
  WorkBudget budget = WorkBudget::Slice();
  return RowsOf(
      world_->Read()
          .Freeze({Columns::With(Column::kSent, world_->settings().all_fields()), /*sorted=*/true},
                  budget)
          ->table());
}

void TestWorld::Wait(absl::Duration time) {
  now += time;
  while (world_->SettlementDue() <= now) world_->Settle(now);
  while (world_->MaintenanceDue() <= now) {
    WorkBudget budget = WorkBudget::Slice();
    world_->Maintain(now, budget);
  }
}

}  // namespace nearfield::server
