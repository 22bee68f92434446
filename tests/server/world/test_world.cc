#include "tests/server/world/test_world.h"

#include <limits>
#include <stdexcept>

#include "server/world/writer_link.h"

namespace nearfield::server {
namespace {

constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

IdColumn BatchBuilder::Column(const Names& ids) {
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
    std::vector<double> x, y, max_x, max_y, ttl;
    std::vector<uint64_t> tags;
    std::string data;
    std::vector<uint32_t> lengths;
  };
  auto& values = Keep<Values>();
  Names ids;
  for (const Change& row : rows) {
    ids.push_back(row.id);
    if (rows[0].position) {
      values.x.push_back(row.position->min.x);
      values.y.push_back(row.position->min.y);
      values.max_x.push_back(row.position->max.x);
      values.max_y.push_back(row.position->max.y);
    }
    if (rows[0].tags) values.tags.push_back(*row.tags);
    if (rows[0].ttl) values.ttl.push_back(*row.ttl);
    if (rows[0].data) {
      values.data += *row.data;
      values.lengths.push_back(row.data->size());
    }
  }
  if (values.max_x == values.x && values.max_y == values.y) values.max_x = values.max_y = {};
  server::Put put = {Column(ids), values.x,     values.y,   values.max_x, values.max_y,
                     values.tags, std::nullopt, values.ttl, update_only};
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
  groups_.emplace_back(server::Remove{Column(ids), /*report_removed=*/true, force, {priorities}});
  return *this;
}

BatchBuilder& BatchBuilder::RemoveQuietly(const Names& ids) {
  groups_.emplace_back(server::Remove{Column(ids)});
  return *this;
}

BatchBuilder& BatchBuilder::Handover(const Names& ids, const std::string& to) {
  groups_.emplace_back(server::Handover{Column(ids), Keep<std::string>() = to});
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
    if (!table.x.empty()) entity.position = table.position(row);
    if (!table.tags.empty()) entity.tags = table.tags.at(row);
    if (!table.data.empty()) entity.data = table.data[row];
    if (!table.ttl_seconds.empty()) entity.ttl = table.ttl_seconds.at(row);
    if (!table.distance.empty()) entity.distance = table.distance.at(row);
    if (!table.dx.empty()) entity.offset = {table.dx.at(row), table.dy.at(row)};
  }
  return rows;
}

std::optional<Entities> Ask(const Reading& reading, const Query& query, const AnswerForm& form) {
  EntityTable table;
  const auto entered = reading.Enter();
  Budget glance = Budget::Glance();
  Found found = reading.Search(query, form, kNoLimit, glance, table);
  if (found.result == Found::Result::kOverBudget) {
    Budget slice = Budget::Slice();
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
  Budget budget = Budget::Slice();
  NeighborsRun run(reading.Freeze(request.Needs(), budget), request, kNoLimit);
  for (; !run.done(); budget = Budget(2000)) Check(run.Advance(budget));
  const IdList& ids = run.snapshot().table().ids;
  std::map<Name, Names> lists;
  for (const Row subject : run.subjects()) {
    Names& list = lists[ids[subject]];
    for (const Row row : run.NeighborsOf(subject)) list.emplace_back(ids[row]);
  }
  return lists;
}

Outcome TestWorld::Apply(const Batch& batch) const {
  Check(CheckBatch(batch, world_->name(), world_->settings()));
  WriterLink link(world_, {}, kNoLimit);
  link.Offer({.sequence = 1, .batch = batch, .tell_at_once = true});
  Budget budget = Budget::Glance();
  while (link.Advance(now, budget) == WriterLink::State::kWorking) budget = Budget::Slice();
  if (!link.settled() && world_->Settle(now).published) link.Advance(now, budget = Budget::Slice());
  if (!link.settled()) throw std::runtime_error("the batch was not applied");
  const std::shared_ptr<const Notice> notice = link.TakeAcks().back().notice;
  return notice ? notice->outcome : Outcome();
}

Names TestWorld::Put(const std::vector<Change>& rows, bool update_only) const {
  return NamesOf(Apply(BatchBuilder().Put(rows, update_only).Build()).absent);
}

Names TestWorld::Remove(const Names& ids) const {
  return NamesOf(Apply(BatchBuilder().Remove(ids).Build()).removed);
}

Names TestWorld::Ids(const Query& query) const {
  const Order order = query.shape == Shape::kNearest ? Order::kDistance : Order::kId;
  return NamesOf(Ask(world_->Read(), query, {.order = order}).value());
}

Entities TestWorld::All() const {
  Budget budget = Budget::Slice();
  return RowsOf(world_->Read().Freeze({Columns::AllOwn(), /*sorted=*/true}, budget)->table());
}

void TestWorld::Wait(absl::Duration time) {
  now += time;
  while (world_->SettlementDue() <= now) world_->Settle(now);
  while (world_->MaintenanceDue() <= now) {
    Budget budget = Budget::Slice();
    world_->Maintain(now, budget);
  }
}

}  // namespace nearfield::server
