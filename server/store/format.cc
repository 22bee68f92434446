// Each Walk below lists the fields of one thing once, for both writing and reading.

#include "server/store/format.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "server/columns/rings.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kVersion = 2;
constexpr size_t kWord = 8;

class Output {
 public:
  static constexpr bool kReads = false;

  explicit Output(size_t expected_bytes) {
    bytes_.reserve(expected_bytes);
    Word(kVersion);
  }

  static uint64_t version() { return kVersion; }

  template <typename T>
  void Word(const T& value) {
    const auto word =
        static_cast<std::conditional_t<std::is_same_v<T, double>, double, uint64_t>>(value);
    Raw(&word, kWord);
  }

  size_t Count(size_t count, size_t /*least_bytes_each*/) {
    Word(count);
    return count;
  }

  void Raw(const void* bytes, size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(bytes), size);
  }

  std::string Take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Once it has failed, it reads zeros.
class Input {
 public:
  static constexpr bool kReads = true;

  explicit Input(std::string_view bytes) : rest_(bytes) { Word(version_); }

  uint64_t version() const { return version_; }
  bool whole() const { return !failed_ && rest_.empty(); }
  size_t left() const { return rest_.size(); }

  template <typename T>
  void Word(T& value) {
    std::conditional_t<std::is_same_v<T, double>, double, uint64_t> word = 0;
    Raw(&word, kWord);
    if constexpr (std::is_same_v<T, IdType>) {
      Expect(word <= 1);
    } else if constexpr (std::is_same_v<T, SpaceKind>) {
      Expect(word <= 2);
    } else if constexpr (std::is_integral_v<T>) {
      Expect(word <= std::numeric_limits<T>::max());
    }
    value = static_cast<T>(failed_ ? 0 : word);
  }

  // Never more than the rest could hold, so a wrong count allocates little.
  size_t Count(size_t /*count*/, size_t least_bytes_each) {
    size_t count = 0;
    Word(count);
    return Expect(count <= rest_.size() / least_bytes_each) ? count : 0;
  }

  std::string_view Take(size_t size) {
    if (!Expect(size <= rest_.size())) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  void Raw(void* bytes, size_t size) { Take(size).copy(static_cast<char*>(bytes), size); }

  bool Expect(bool condition) {
    failed_ |= !condition;
    return !failed_;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
  uint64_t version_ = 0;
};

// T, which is const when writing.
template <typename Stream, typename T>
using Ref = std::conditional_t<Stream::kReads, T&, const T&>;

template <typename Stream, typename... Values>
void Words(Stream& stream, Values&... values) {
  (stream.Word(values), ...);
}

// A string, or a column of eight-byte numbers.
template <typename Stream, typename Column>
void WalkColumn(Stream& stream, Column& column) {
  const size_t count = stream.Count(column.size(), sizeof(column[0]));
  if constexpr (Stream::kReads) column.resize(count);
  stream.Raw(column.data(), count * sizeof(column[0]));
}

template <typename Stream, typename List, typename WalkItem>
void WalkList(Stream& stream, List& list, size_t least_words_each, WalkItem walk) {
  const size_t count = stream.Count(list.size(), least_words_each * kWord);
  if constexpr (Stream::kReads) list.resize(count);
  for (auto& item : list) walk(item);
}

template <typename Stream, typename T, typename WalkItem>
void WalkIfAny(Stream& stream, Ref<Stream, std::shared_ptr<const T>> pointer, WalkItem walk) {
  bool any = pointer != nullptr;
  stream.Word(any);
  if (!any) return;
  if constexpr (Stream::kReads) {
    const auto read = std::make_shared<T>();
    walk(*read);
    pointer = read;
  } else {
    walk(*pointer);
  }
}

void WalkStrings(Output& out, const Strings& strings) {
  std::vector<uint16_t> lengths(strings.size());
  for (size_t row = 0; row < strings.size(); ++row) lengths[row] = strings[row].size();
  WalkColumn(out, lengths);
  out.Raw(strings.Joined(0, strings.size()).data(), strings.bytes());
}

void WalkStrings(Input& in, Strings& strings) {
  std::vector<uint16_t> lengths;
  WalkColumn(in, lengths);
  for (const uint16_t length : lengths) strings.Add(in.Take(length));
}

template <typename Stream>
void WalkIds(Stream& stream, Ref<Stream, IdList> ids) {
  WalkColumn(stream, ids.integers);
  WalkStrings(stream, ids.strings);
}

template <typename Stream>
void WalkRings(Stream& stream, Ref<Stream, Rings> rings) {
  WalkColumn(stream, rings.ring_counts);
  WalkColumn(stream, rings.point_counts);
  WalkColumn(stream, rings.points);
}

void WalkOutlines(Output& out, const EntityTable& table) {
  const Rings none;
  out.Word(table.size());
  for (size_t row = 0; row < table.size(); ++row)
    WalkRings(out, table.outline(row) == nullptr ? none : table.outline(row)->rings());
}

void WalkOutlines(Input& in, EntityTable& table) {
  Rings rings;
  for (size_t rows = in.Count(0, 3 * kWord); rows > 0; --rows) {
    WalkRings(in, rings);
    const absl::StatusOr<SharedOutline> outline =
        rings == Rings() ? SharedOutline() : MakeOutline(rings, SpaceKind::kPlane);
    if (!in.Expect(outline.ok())) return;
    table[kOutline].push_back(std::bit_cast<Word>(outline->get()));
    table.KeepOutlines();
  }
}

// Each column that has values, after its tag.
void WalkNumbers(Output& out, const EntityTable& table) {
  for (const Column& column : table.filled(kStored)) {
    out.Word(static_cast<uint8_t>(column.tag));
    &column == &kOutline ? WalkOutlines(out, table) : WalkColumn(out, table[column]);
  }
  out.Word(0);
}

void WalkNumbers(Input& in, EntityTable& table) {
  const char* untagged = "xyXYlDto";  // Version 1 has just these.
  while (true) {
    uint8_t tag = 0;
    in.version() == 1 ? void(tag = *untagged++) : in.Word(tag);
    const auto column = std::ranges::find(kSchema, static_cast<char>(tag), &Column::tag);
    if (tag == 0 || !in.Expect(column != kSchema.end())) return;
    column->index == kOutline.index ? WalkOutlines(in, table) : WalkColumn(in, table[*column]);
  }
}

// Returns whether there is a setting with that tag.
template <typename Stream>
bool WalkSetting(Stream& stream, char tag, Ref<Stream, WorldSettings> settings) {
  const auto walk = [&](auto&... values) {
    Words(stream, values...);
    return true;
  };
  bool bounded = settings.bounds.has_value();
  Box bounds = settings.bounds.value_or(Box());
  // clang-format off
  switch (tag) {
    case 'w': return walk(settings.wrap);
    case 'c': return walk(settings.cell_size);
    case 'i': return walk(settings.id_type);
    case 't': return walk(settings.idle_timeout_seconds);
    case 'n': return walk(settings.workers);
    case 'd': return walk(settings.tick_deadline_seconds);
    case 'e': return walk(settings.ephemeral);
    case 's': return walk(settings.space_kind);
    case 'a': return walk(settings.wrap_axes);
    case 'h': return walk(settings.history_seconds);
    case 'f': WalkList(stream, settings.fields, 1, [&](auto& name) { WalkColumn(stream, name); });
              return true;
    case 'b': walk(bounded, bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y); break;
    case 'z': walk(bounds.min.z, bounds.max.z); break;
    default: return false;
  }
  // clang-format on
  if constexpr (Stream::kReads) {
    if (bounded) settings.bounds = bounds;
  }
  return true;
}

void WalkSettings(Output& out, const WorldSettings& settings) {
  for (const char tag : std::string_view("bwcitndezsafh")) {
    out.Word(static_cast<uint8_t>(tag));
    WalkSetting(out, tag, settings);
  }
  out.Word(0);
}

// A setting that is not there has its default.
void WalkSettings(Input& in, WorldSettings& settings) {
  const char* untagged = "bwcitnde";  // Version 1 has just these.
  while (true) {
    uint8_t tag = 0;
    in.version() == 1 ? void(tag = *untagged++) : in.Word(tag);
    if (tag == 0 || !in.Expect(WalkSetting(in, static_cast<char>(tag), settings))) return;
  }
}

template <typename Stream>
void WalkTick(Stream& stream, Ref<Stream, Tick> tick) {
  Words(stream, tick.number, tick.checksum);
  WalkList(stream, tick.stragglers, 1, [&](auto& name) { WalkColumn(stream, name); });
}

bool AreWhole(const Messages& messages) {
  bool whole =
      messages.data.size() == messages.size() && messages.senders.size() == messages.size();
  for (size_t row = 0; whole && row < messages.size(); ++row) {
    whole = messages.data[row].size() <= kMaxDataBytes &&
            (messages.senders[row].empty() || CheckName("writer", messages.senders[row]).ok());
  }
  return whole;
}

template <typename Stream>
void WalkNotice(Stream& stream, Ref<Stream, Notice> notice) {
  Words(stream, notice.outcome_sequence, notice.missed_tick);
  for (auto* ids : {&notice.outcome.absent, &notice.outcome.removed, &notice.outcome.refused,
                    &notice.gained, &notice.lost}) {
    WalkIds(stream, *ids);
  }
  WalkColumn(stream, notice.outcome.priorities);
  WalkIfAny<Stream, Tick>(stream, notice.published, [&](auto& tick) { WalkTick(stream, tick); });
  if (stream.version() == 1) return;
  WalkIds(stream, notice.outcome.superseded);
  stream.Word(notice.giver);
  WalkIds(stream, notice.outcome.undelivered);
  auto& messages = notice.messages;
  WalkIds(stream, messages.ids);
  WalkStrings(stream, messages.data);
  WalkStrings(stream, messages.senders);
  if constexpr (Stream::kReads) stream.Expect(AreWhole(messages));
}

template <typename Stream>
void WalkWriter(Stream& stream, Ref<Stream, Writer> writer) {
  const auto walk_notice = [&](auto& notice) { WalkNotice(stream, notice); };
  WalkColumn(stream, writer.name);
  uint64_t applied = writer.marks.applied;
  uint64_t posted = writer.mailbox.posted();
  uint64_t told = writer.mailbox.told_before_loading();
  Words(stream, writer.owner, writer.generation, writer.lease.seconds, writer.lease.removes,
        writer.lapsed, writer.worker, writer.last_commit, applied, posted, told);
  WalkIfAny<Stream, Notice>(stream, writer.latest_tick, walk_notice);
  std::deque<Mailbox::Letter> letters = writer.mailbox.letters();
  WalkList(stream, letters, 2, [&](Mailbox::Letter& letter) {
    stream.Word(letter.marks.applied);
    WalkIfAny<Stream, Notice>(stream, letter.notice, walk_notice);
  });
  std::deque<Mailbox::Gift> gifts = writer.mailbox.gifts();
  if (stream.version() > 1) {
    Words(stream, writer.awaited, writer.late);
    WalkColumn(stream, writer.lease.heir);
    WalkList(stream, gifts, 2, [&](Mailbox::Gift& gift) {
      stream.Word(gift.number);
      WalkIfAny<Stream, Notice>(stream, gift.notice, walk_notice);
    });
  }
  if constexpr (Stream::kReads) {
    for (const Mailbox::Gift& gift : gifts) stream.Expect(gift.notice && gift.number <= posted);
    uint64_t number = posted - letters.size();
    uint64_t mark = 0;  // Whatever the bytes say, a writer never sees it go back.
    for (Mailbox::Letter& letter : letters) {
      letter.number = ++number;
      mark = std::max(mark, letter.marks.applied);
      letter.marks.received = letter.marks.applied = mark;
      stream.Expect(letter.notice != nullptr && letter.marks.applied <= applied);
    }
    writer.marks = {applied, applied, applied};
    if (stream.Expect(std::max<uint64_t>(letters.size(), told) <= posted)) {
      writer.mailbox = Mailbox(std::move(letters), gifts, posted, told);
    }
  }
}

template <typename Stream>
void WalkSavedWriter(Stream& stream, Ref<Stream, SavedWriter> saved) {
  WalkWriter(stream, saved.writer);
  auto& kept = saved.kept;
  Words(stream, kept.letters.first, kept.letters.count, kept.gifts.first, kept.gifts.count,
        saved.keeps_latest_tick);
}

// The part of the state that format 1 has too.
template <typename Stream>
void WalkOlderState(Stream& stream, Ref<Stream, WorldState> state) {
  Words(stream, state.incarnation, state.cell_size);
  WalkSettings(stream, state.settings);
  WalkTick(stream, state.tick);
  auto& roster = state.roster;
  Words(stream, roster.owners, roster.generations, roster.barrier.places, roster.barrier.excused,
        roster.barrier.ever_joined);
  WalkColumn(stream, roster.lapses);
}

template <typename Stream>
void WalkState(Stream& stream, Ref<Stream, WorldState> state) {
  stream.Word(state.size);
  WalkOlderState(stream, state);
  Words(stream, state.roster.orders, state.frame, state.unfinished);
}

// All but their data.
template <typename Stream>
void WalkEntities(Stream& stream, Ref<Stream, Record> record) {
  WalkIds(stream, record.removed);
  WalkIds(stream, record.entities.ids);
  WalkNumbers(stream, record.entities);
}

template <typename Stream>
void WalkRecord(Stream& stream, Ref<Stream, Record> record) {
  if (record.log == kWriterLog) {
    WalkColumn(stream, record.forgotten);
    WalkList(stream, record.writers, 12, [&](auto& saved) { WalkSavedWriter(stream, saved); });
  } else if (record.log == kLaterChangesLog) {
    WalkStrings(stream, record.later_changes.keys);
    WalkColumn(stream, record.later_changes.orders);
  } else {
    WalkEntities(stream, record);
    WalkStrings(stream, record.entities.data);
  }
}

absl::Status CheckRead(const Input& in, uint64_t version) {
  if (in.version() == version) return in.whole() ? absl::OkStatus() : Invalid("it is malformed");
  return Invalid("a part of it has format version ", in.version(), " in place of ", version);
}

}  // namespace

std::string EncodeState(const WorldState& state) {
  Output out(1024);
  WalkState(out, state);
  return out.Take();
}

std::string EncodeRecord(const Record& record) {
  const EntityTable& table = record.entities;
  Output out(1024 + record.removed.bytes() + table.ids.bytes() + table.data.bytes() +
             2 * table.outline_bytes() +
             table.size() * (table.filled().size() * kWord + sizeof(uint16_t)));
  WalkRecord(out, record);
  return out.Take();
}

absl::StatusOr<WorldState> DecodeState(std::string_view bytes) {
  Input in(bytes);
  WorldState state;
  WalkState(in, state);
  NEARFIELD_TRY(CheckRead(in, kVersion));
  NEARFIELD_TRY(CheckState(state));
  return state;
}

absl::StatusOr<Record> DecodeRecord(LogId log, std::string_view bytes,
                                    const WorldSettings& settings) {
  Input in(bytes);
  Record record = {log};
  WalkRecord(in, record);
  NEARFIELD_TRY(CheckRead(in, kVersion));
  NEARFIELD_TRY(CheckRecord(record, settings));
  return record;
}

absl::StatusOr<Format1ChangeSet> DecodeFormat1(std::string_view bytes) {
  Input in(bytes);
  Format1ChangeSet save;
  in.Word(save.base);
  WalkOlderState(in, save.state);
  WalkList(in, save.state.roster.writers, 12, [&](Writer& writer) { WalkWriter(in, writer); });
  WalkEntities(in, save.record);
  WalkColumn(in, save.data_lengths);
  save.data_start = bytes.size() - in.Take(in.left()).size();
  in.Expect(save.data_lengths.empty() || save.data_lengths.size() == save.record.entities.size());
  NEARFIELD_TRY(CheckRead(in, 1));
  NEARFIELD_TRY(CheckState(save.state));
  NEARFIELD_TRY(CheckRecord(save.record, save.state.settings));
  return save;
}

void SetIncarnation(std::string& bytes, uint64_t incarnation) {
  // In both, it is the third number.
  if (bytes.size() >= 3 * kWord) std::memcpy(&bytes[2 * kWord], &incarnation, kWord);
}

}  // namespace nearfield::server
