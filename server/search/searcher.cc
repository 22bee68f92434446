#include "server/search/searcher.h"

#include <algorithm>
#include <optional>

#include "server/columns/row_order.h"
#include "server/index/nearest.h"
#include "server/search/sources.h"

namespace nearfield::server {

struct Searcher::Scratch {
  Range placed;
  Cover cover;
  NearestChooser chooser;
  Buffer<Hit> hits;
  Buffer<Row> rows;
  Buffer<double> distances;
  EntityTable unsorted;
};

namespace {

using Result = Found::Result;

// After losing this many races with new tiles or a moving center, a query takes the gate
// exclusively.
constexpr int kMostRaces = 4;

// What a strict budget allows one query.
constexpr size_t kGlanceTiles = 256;
constexpr size_t kGlanceBytes = 256 << 10;

// In the units of WorkBudget.
constexpr size_t kQueryCost = 100;
constexpr size_t kTileCost = 50;
constexpr size_t kRowCost = 8;

// Scratch space for more hits than this is given back.
constexpr size_t kMostHitsToKeep = 1 << 17;

// One try at one query. Each step returns false if the try is over.
template <typename Source>
class Attempt {
 public:
  Attempt(Source& source, const Query& query, const AnswerForm& form, size_t max_bytes,
          WorkBudget& budget, Searcher::Scratch& scratch, Found& found)
      : source_(source),
        query_(query),
        form_(form),
        max_bytes_(budget.strict() ? std::min(max_bytes, kGlanceBytes) : max_bytes),
        budget_(budget),
        scratch_(scratch),
        found_(found) {}
  ~Attempt() { scratch_.cover.Unlock(); }

  // Sets `found`, unless it loses a race, and then returns false.
  bool Run(EntityTable& table) {
    if (!(nearest_ != nullptr ? FindNearest() : Hold(query_.range))) return !raced_;
    if (nearest_ == nullptr) {
      if (source_.keys_are_ids() && form_.columns == Columns() && !form_.needs_center() &&
          !form_.count_only) {
        found_ = AnswerWithKeys(table.ids.integers);
        return true;
      }
      FindHits();
    }
    found_ =
        form_.count_only ? Found{Result::kAnswered, scratch_.hits.size()} : AnswerWithRows(table);
    return true;
  }

 private:
  Cells cells() const { return scratch_.cover.cells(); }

  bool Stop(Result cause) {
    found_ = {cause};
    return false;
  }

  Found TooLarge(size_t bytes) const {
    return {budget_.strict() ? Result::kOverBudget : Result::kTooLarge, 0, bytes};
  }

  // Places the range, and locks the cells that it can reach.
  [[gnu::always_inline]] bool Hold(const Range& range) {
    if (query_.around) {
      const std::optional<Center> center = source_.Pin(*query_.around);
      if (!center) return Stop(Result::kUnknownCenter);
      self_ = center->key;
      anchor_ = center->point;
    }
    const Box region = VisitIn(source_.space(), range,
                               [&]<typename Typed>(const Typed& typed, const auto& surface) {
                                 auto& placed = scratch_.placed.emplace<Typed>(typed);
                                 placed.Place(surface, anchor_);
                                 return placed.Bounds(surface);
                               });

    Cover& cover = scratch_.cover;
    const Cover::Result held =
        source_.Hold(cover, region, budget_.strict() ? kGlanceTiles : Cover::kNoLimit);
    raced_ = held == Cover::Result::kRaced;
    if (raced_) return false;
    if (held == Cover::Result::kTooLarge || !budget_.Allows(cover.entity_count() * kRowCost)) {
      return Stop(Result::kOverBudget);
    }
    budget_.Spend(kQueryCost + cover.tile_count() * kTileCost + cover.entity_count());
    return true;
  }

  void FindMatches(Emit emit, Buffer<uint64_t>& out) const {
    Scan(scratch_.cover, source_.space(), scratch_.placed, query_.filter, emit, out);
  }

  void FindHits() {
    scratch_.hits.clear();
    FindMatches(Emit::kHits, scratch_.hits);
    DropExcluded(scratch_.hits, 0, [&](Hit hit) { return KeyOf(hit, cells()); });
  }

  template <typename KeyOfMatch>
  void DropExcluded(Buffer<uint64_t>& matches, size_t first, KeyOfMatch key_of) const {
    if (!query_.excluded.empty()) {
      const auto is_excluded = [&](uint64_t match) {
        return query_.excluded.Has(source_.IdOf(key_of(match)));
      };
      matches.erase(std::remove_if(matches.begin() + first, matches.end(), is_excluded),
                    matches.end());
    }
    if (!self_) return;
    const auto self = std::find_if(matches.begin() + first, matches.end(),
                                   [&](uint64_t match) { return key_of(match) == *self_; });
    if (self == matches.end()) return;
    *self = matches.back();
    matches.pop_back();
  }

  // Each wider circle is a moment of its own, and only the last one counts.
  bool FindNearest() {
    NearestRadius radius(nearest_->k, nearest_->radius, source_.spacing(), source_.space());
    while (true) {
      if (!Hold(Circle{nearest_->center, radius.value()})) return false;
      FindHits();
      if (scratch_.hits.size() >= nearest_->k || radius.at_limit()) break;
      scratch_.cover.Unlock();
      radius.Widen(scratch_.hits.size());
    }
    budget_.Spend(scratch_.hits.size() * 2 * kRowCost);
    const Circle& circle = std::get<Circle>(scratch_.placed);
    scratch_.hits.resize(source_.space().Visit([&](const auto& surface) {
      const auto origin = surface.From(circle.center);
      return scratch_.chooser.KeepNearest(
          std::span(scratch_.hits), nearest_->k,
          [&](Hit hit) { return origin.DistanceTo(PositionOf(hit, cells())); },
          [&](Hit a, Hit b) { return source_.Less(KeyOf(a, cells()), KeyOf(b, cells())); });
    }));
    return true;
  }

  // The commonest answer, integer ids alone, is written by the scan itself.
  Found AnswerWithKeys(Buffer<uint64_t>& ids) {
    const size_t first = ids.size();
    FindMatches(Emit::kKeys, ids);
    scratch_.cover.Unlock();
    DropExcluded(ids, first, [](Key key) { return key; });
    const size_t count = ids.size() - first;
    if (count * sizeof(Key) > max_bytes_) {
      ids.resize(first);
      return TooLarge(count * sizeof(Key));
    }
    if (form_.order == Order::kId) {
      SortWords({ids.data() + first, count});
      budget_.Spend(count * kRowCost);
    }
    return {Result::kAnswered, count};
  }

  Found AnswerWithRows(EntityTable& table) {
    const size_t count = scratch_.hits.size();
    if (const size_t bytes = BytesIfTooMany(); bytes > 0) return TooLarge(bytes);
    budget_.Spend(count * (form_.order == Order::kNone ? 1 : 4) * kRowCost);

    const bool in_order =
        form_.order == Order::kNone || (form_.order == Order::kDistance && nearest_ != nullptr);
    if (in_order) {
      CopyRows(table);
      return {Result::kAnswered, count, 0, anchor_};
    }
    EntityTable& unsorted = scratch_.unsorted;
    unsorted.Truncate(0);
    CopyRows(unsorted);
    // Writers need not wait for the sort.
    scratch_.cover.Unlock();
    if (form_.order == Order::kId) {
      OrderById(unsorted.ids, scratch_.rows);
    } else {
      OrderByDistance(unsorted.ids, scratch_.distances, scratch_.rows);
    }
    table.AppendRows(unsorted, scratch_.rows, form_.columns);
    return {Result::kAnswered, count, 0, anchor_};
  }

  size_t BytesIfTooMany() const {
    size_t bytes =
        scratch_.hits.size() * form_.columns.FixedBytes(source_.OptionalColumns(cells()));
    const size_t most_text = kMaxIdBytes + (form_.columns.data ? kMaxDataBytes : 0);
    if (bytes + scratch_.hits.size() * most_text <= max_bytes_) return 0;
    for (const Hit hit : scratch_.hits) bytes += source_.TextBytes(cells(), hit, form_.columns);
    return bytes > max_bytes_ ? bytes : 0;
  }

  void CopyRows(EntityTable& table) {
    source_.Append(cells(), scratch_.hits, form_.columns, table);
    if (!form_.needs_center()) return;
    scratch_.distances.clear();
    const Point center =
        std::visit([](const auto& range) { return range.center; }, scratch_.placed);
    const ColumnSet wanted = form_.columns.numbers() & ColumnsIn(source_.space().kind());
    source_.space().Visit([&](const auto& surface) {
      const auto origin = surface.From(center);
      for (const Hit hit : scratch_.hits) {
        const Shape position = PositionOf(hit, cells());
        const Measure measure = form_.columns.offset ? origin.MeasureTo(position)
                                                     : Measure{{}, origin.DistanceTo(position)};
        scratch_.distances.push_back(measure.distance);
        table.AddMeasure(measure, wanted);
      }
    });
  }

  Source& source_;
  const Query& query_;
  const AnswerForm& form_;
  const size_t max_bytes_;
  WorkBudget& budget_;
  Searcher::Scratch& scratch_;
  Found& found_;

  const Nearest* const nearest_ = std::get_if<Nearest>(&query_.range);
  std::optional<Key> self_;
  std::optional<Point> anchor_;
  bool raced_ = false;
};

}  // namespace

Searcher& Searcher::ForThisThread() {
  thread_local Searcher searcher;
  return searcher;
}

Searcher::Searcher() : scratch_(std::make_unique<Scratch>()) {}
Searcher::~Searcher() = default;

Found Searcher::Search(const Population& population, const Query& query, const AnswerForm& form,
                       size_t max_bytes, WorkBudget& budget, EntityTable& table) {
  LiveSource source(population);
  std::optional<GateUpgrade> alone;
  Found found = {Result::kOverBudget};
  for (int races = 1; !Attempt(source, query, form, max_bytes, budget, *scratch_, found).Run(table);
       ++races) {
    if (races < kMostRaces) continue;
    if (budget.strict()) break;
    alone.emplace(population.gate());
  }
  ShedIfLarge();
  return found;
}

Found Searcher::Search(const Snapshot& snapshot, const Query& query, const AnswerForm& form,
                       size_t max_bytes, WorkBudget& budget, EntityTable& table) {
  SnapshotSource source(snapshot, scratch_->rows);
  Found found = {};
  Attempt(source, query, form, max_bytes, budget, *scratch_, found).Run(table);
  ShedIfLarge();
  return found;
}

void Searcher::ShedIfLarge() {
  if (scratch_->hits.capacity() > kMostHitsToKeep) scratch_ = std::make_unique<Scratch>();
}

}  // namespace nearfield::server
