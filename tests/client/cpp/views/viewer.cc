#include "tests/client/cpp/views/viewer.h"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <variant>

#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

// The range within which members stay.
Range OuterRange(const View& view) {
  const double margin = view.leave_margin;
  if (const auto* box = std::get_if<Box>(&view.range)) {
    return Box({box->min.x - margin, box->min.y - margin},
               {box->max.x + margin, box->max.y + margin});
  }
  if (const auto* box = std::get_if<BoxAround>(&view.range)) {
    return BoxAround{box->id, box->half_width + margin, box->half_height + margin};
  }
  if (const auto* circle = std::get_if<Circle>(&view.range)) {
    return Circle{circle->center, std::max(circle->radius, view.leave_radius)};
  }
  const auto& circle = std::get<CircleAround>(view.range);
  return CircleAround{circle.id, std::max(circle.radius, view.leave_radius)};
}

std::vector<Record> Promised(const ModelWorld& model, const View& view, const Columns& columns,
                             const Viewer::Copy& earlier) {
  const Range inner = std::visit([](const auto& range) { return Range(range); }, view.range);
  std::set<Id> matches;
  for (const Record& match : model.Query(inner, {.filter = view.filter})) matches.insert(match.id);
  std::vector<Record> members = model.Query(
      OuterRange(view), {.filter = view.filter, .columns = columns, .order = Order::kDistance});
  std::erase_if(members, [&](const Record& member) {
    return !matches.contains(member.id) && !earlier.contains(member.id);
  });
  if (view.k != 0 && members.size() > view.k) members.resize(view.k);
  std::ranges::sort(members, {}, &Record::id);
  return members;
}

bool LacksCenter(const ModelWorld& model, const View& view) {
  const auto lacks = [&](const auto& range) {
    if constexpr (requires { range.id; }) return !model.entities.contains(range.id);
    return false;
  };
  return std::visit(lacks, view.range);
}

std::vector<Record> IdsOnly(std::vector<Record> records) {
  for (Record& record : records) record = {.id = record.id};
  return records;
}

}  // namespace

void Viewer::Put(ViewId id, const View& view) {
  ASSERT_OK(stream_.Put(id, view));
  views_[id] = view;
  copies_.try_emplace(id);
}

void Viewer::Drop(ViewId id) {
  stream_.Drop(id);
  views_.erase(id);
  copies_.erase(id);
  centers_gone_.erase(id);
}

const Round* Viewer::Take(absl::Duration timeout) {
  const Round* round = stream_.Wait(timeout);
  if (round == nullptr) return nullptr;
  ++rounds_;
  std::set<ViewId> seen;
  const ViewEvent* last = nullptr;
  for (const ViewEvent& event : round->events) {
    if (last != nullptr && last->view == event.view) {
      EXPECT_LT(last->entity.id(), event.entity.id());
    } else {
      EXPECT_TRUE(seen.insert(event.view).second) << "view " << event.view << " comes twice";
    }
    Follow(event);
    last = &event;
  }
  FollowMarks(*round);
  return round;
}

Viewer::Log Viewer::Sync() {
  const uint64_t request = stream_.RequestRound();
  while (const Round* round = Take()) {
    if (round->request >= request) return std::exchange(log_, {});
  }
  throw std::runtime_error("no round came: " + stream_.status().ToString());
}

void Viewer::ExpectMatches(const ModelWorld& model, const Copies& earlier) const {
  for (const auto& [id, view] : views_) {
    SCOPED_TRACE("view " + std::to_string(id));
    const auto members = earlier.find(id);
    const std::vector<Record> promised =
        Promised(model, view, columns_, members == earlier.end() ? Copy() : members->second);
    std::vector<Record> followed;
    for (const auto& [entity, record] : copies_.at(id)) followed.push_back(record);
    // A trigger zone is not told what becomes of its members.
    const auto told = [trigger = view.no_moves](const std::vector<Record>& records) {
      return trigger ? IdsOnly(records) : records;
    };
    EXPECT_EQ(told(Records(stream_.contents(id))), told(promised));
    EXPECT_EQ(told(followed), told(promised));
    EXPECT_EQ(centers_gone_.contains(id), LacksCenter(model, view));
  }
}

void Viewer::Follow(const ViewEvent& event) {
  ASSERT_TRUE(copies_.contains(event.view)) << "an event of the unknown view " << event.view;
  Copy& copy = copies_[event.view];
  const Record record = RecordOf(event.entity);
  const std::string id = record.id.ToString();
  ASSERT_EQ(copy.contains(record.id), event.kind != ViewEvent::kEnter)
      << "event " << +event.kind << " of entity " << id << " in view " << event.view;
  if (event.kind == ViewEvent::kLeave) {
    log_.push_back("leave " + id + (event.gone ? " gone" : ""));
    copy.erase(record.id);
    return;
  }
  log_.push_back((event.kind == ViewEvent::kEnter ? "enter " : "move ") + id +
                 (event.tags_changed ? " tags" : "") + (event.data_changed ? " data" : ""));
  copy[record.id] = record;
}

void Viewer::FollowMarks(const Round& round) {
  for (const ViewRefusal& refusal : round.refused) {
    log_.push_back((refusal.ended ? "ended " : "refused ") + std::to_string(refusal.view) + ": " +
                   refusal.why.ToString());
  }
  for (const ViewId id : round.center_gone) {
    EXPECT_TRUE(centers_gone_.insert(id).second) << "view " << id << " lost its center twice";
    log_.emplace_back("center gone");
  }
  for (const ViewId id : round.center_back) {
    EXPECT_EQ(centers_gone_.erase(id), 1) << "view " << id << " had not lost its center";
    log_.emplace_back("center back");
  }
  log_.insert(log_.end(), round.synced.size(), "synced");
}

View RandomView(Dice& dice, IdType id_type, size_t entities) {
  const Id center = NumberedId(id_type, dice.Below(entities));
  const double radius = dice.Length(30);
  const double margin = dice.Below(2) * dice.Length(10);
  const View shapes[] = {
      {.range = dice.AnyBox(50), .leave_margin = margin},
      {.range = BoxAround{center, radius, dice.Length(30)}, .leave_margin = margin},
      {.range = Circle{dice.AnyPoint(), radius}, .leave_radius = radius + margin},
      {.range = CircleAround{center, radius}, .leave_radius = radius + margin}};
  View view = shapes[dice.Below(4)];
  if (dice.Below(3) == 0) view.filter = {dice.Below(8), dice.Below(2), 4 * dice.Below(2)};
  if (dice.Below(3) == 0) view.k = 1 + dice.Below(10);
  view.no_moves = dice.Below(5) == 0;
  return view;
}

}  // namespace nearfield::test
