#include "server/world/searcher.h"

#include <algorithm>
#include <optional>

#include "server/index/nearest.h"
#include "server/world/row_order.h"
#include "server/world/sources.h"

namespace nearfield::server {

struct Searcher::Scratch {
  Region region;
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

// In the units of Budget.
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
          Budget& budget, Searcher::Scratch& scratch, Found& found)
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
    const bool nearest = query_.shape == Shape::kNearest;
    if (!(nearest ? FindNearest() : Hold(query_.radius))) return !raced_;
    if (!nearest && source_.keys_are_ids() && form_.columns == Columns() && !form_.needs_center() &&
        !form_.count_only) {
      found_ = AnswerWithKeys(table.ids.integers);
      return true;
    }
    if (!nearest) FindHits(query_.radius);
    found_ =
        form_.count_only ? Found{Result::kAnswered, scratch_.hits.size()} : AnswerWithRows(table);
    return true;
  }

 private:
  Cells cells() const { return scratch_.cover.cells(); }

  Point OffsetOf(Hit hit) const {
    return source_.space().Offset(center_, PositionOf(hit, cells()));
  }

  bool Stop(Result cause) {
    found_ = {cause};
    return false;
  }

  Found TooLarge(size_t bytes) const {
    return {budget_.strict() ? Result::kOverBudget : Result::kTooLarge, 0, bytes};
  }

  // Finds the center, and locks the cells that the query can reach.
  [[gnu::always_inline]] bool Hold(double radius) {
    const Space& space = source_.space();
    Box box = query_.box;
    if (query_.around) {
      const std::optional<Center> center = source_.Pin(*query_.around);
      if (!center) return Stop(Result::kUnknownCenter);
      self_ = center->key;
      center_ = center->point;
      box = Box::At(center_).GrownBy(box.max);
    } else {
      center_ = space.Wrap(query_.center);
    }
    space.Split(query_.shape == Shape::kBox ? box : space.Reach(Box::At(center_), radius),
                scratch_.region);

    Cover& cover = scratch_.cover;
    const Cover::Result held =
        source_.Hold(cover, scratch_.region, budget_.strict() ? kGlanceTiles : Cover::kNoLimit);
    raced_ = held == Cover::Result::kRaced;
    if (raced_) return false;
    if (held == Cover::Result::kTooLarge || !budget_.Allows(cover.entity_count() * kRowCost)) {
      return Stop(Result::kOverBudget);
    }
    budget_.Spend(kQueryCost + cover.tile_count() * kTileCost + cover.entity_count());
    return true;
  }

  void Scan(double radius, Emit emit, Buffer<uint64_t>& out) const {
    if (query_.shape == Shape::kBox) {
      ScanRegion(scratch_.cover, scratch_.region, query_.filter, emit, out);
    } else {
      ScanCircle(scratch_.cover, source_.space(), {center_, radius}, query_.filter, emit, out);
    }
  }

  void FindHits(double radius) {
    scratch_.hits.clear();
    Scan(radius, Emit::kHits, scratch_.hits);
    DropSelf(scratch_.hits, 0, [&](Hit hit) { return KeyOf(hit, cells()); });
  }

  template <typename KeyOfMatch>
  void DropSelf(Buffer<uint64_t>& matches, size_t first, KeyOfMatch key_of) const {
    if (!self_) return;
    const auto self = std::find_if(matches.begin() + first, matches.end(),
                                   [&](uint64_t match) { return key_of(match) == *self_; });
    if (self == matches.end()) return;
    *self = matches.back();
    matches.pop_back();
  }

  // Each wider circle is a moment of its own, and only the last one counts.
  bool FindNearest() {
    NearestRadius radius(query_.k, query_.radius, source_.spacing());
    while (true) {
      if (!Hold(radius.value())) return false;
      FindHits(radius.value());
      if (scratch_.hits.size() >= query_.k || radius.at_limit()) break;
      scratch_.cover.Unlock();
      radius.Widen(scratch_.hits.size());
    }
    budget_.Spend(scratch_.hits.size() * 2 * kRowCost);
    scratch_.hits.resize(scratch_.chooser.KeepNearest(
        std::span(scratch_.hits), query_.k, [&](Hit hit) { return OffsetOf(hit).Length(); },
        [&](Hit a, Hit b) { return source_.Less(KeyOf(a, cells()), KeyOf(b, cells())); }));
    return true;
  }

  // The commonest answer, integer ids alone, is written by the scan itself.
  Found AnswerWithKeys(Buffer<uint64_t>& ids) {
    const size_t first = ids.size();
    Scan(query_.radius, Emit::kKeys, ids);
    scratch_.cover.Unlock();
    DropSelf(ids, first, [](Key key) { return key; });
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

    const bool in_order = form_.order == Order::kNone ||
                          (form_.order == Order::kDistance && query_.shape == Shape::kNearest);
    if (in_order) {
      CopyRows(table);
      return {Result::kAnswered, count, 0, center_};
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
    return {Result::kAnswered, count, 0, center_};
  }

  size_t BytesIfTooMany() const {
    size_t bytes = scratch_.hits.size() * form_.columns.FixedBytes();
    const size_t most_text = kMaxIdBytes + (form_.columns.data ? kMaxDataBytes : 0);
    if (bytes + scratch_.hits.size() * most_text <= max_bytes_) return 0;
    for (const Hit hit : scratch_.hits) bytes += source_.TextBytes(cells(), hit, form_.columns);
    return bytes > max_bytes_ ? bytes : 0;
  }

  void CopyRows(EntityTable& table) {
    source_.Append(cells(), scratch_.hits, form_.columns, table);
    if (!form_.needs_center()) return;
    scratch_.distances.clear();
    for (const Hit hit : scratch_.hits) {
      const Point offset = OffsetOf(hit);
      scratch_.distances.push_back(offset.Length());
      table.AddMeasures(offset, form_.columns);
    }
  }

  Source& source_;
  const Query& query_;
  const AnswerForm& form_;
  const size_t max_bytes_;
  Budget& budget_;
  Searcher::Scratch& scratch_;
  Found& found_;

  std::optional<Key> self_;
  Point center_;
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
                       size_t max_bytes, Budget& budget, EntityTable& table) {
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
                       size_t max_bytes, Budget& budget, EntityTable& table) {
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
