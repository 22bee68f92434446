// What one save holds.
//
// A stored world is its state and some logs of records: one for the positions, one for the data,
// one for each attribute, and so on. A save replaces the state, and adds a record to a log only for
// what has changed there. A fold adds what is live in a log once more, over one save or many, after
// which the records from before it are dropped.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/entities/settings.h"
#include "server/index/buffer.h"
#include "server/search/timeline.h"
#include "server/writers/later_changes.h"
#include "server/writers/roster.h"

namespace nearfield::server {

// Logs are loaded in the order of these numbers, which never change. That of an attribute is its
// column's tag, and so comes later.
using LogId = uint8_t;
inline constexpr LogId kFormat1Log = 0;  // Each of its rows is a whole entity.
inline constexpr LogId kPositionLog = 1;
inline constexpr LogId kWriterLog = 2;
inline constexpr LogId kLaterChangesLog = 3;
inline constexpr LogId kDataLog = '*';

// It has nothing that waits for a tick, and may leave out notices that it had when last saved.
struct SavedWriter {
  Writer writer;
  Mailbox::Kept kept;
  bool keeps_latest_tick = false;
};

struct Record {
  LogId log = kFormat1Log;
  // These apply in this order. A row sets the columns of its log. The position makes an entity, so
  // other rows are for nothing if there is none. Those of an entity that is removed are set to 0.
  IdList removed;
  EntityTable entities;
  Buffer<Owner> forgotten;
  std::vector<SavedWriter> writers;
  LaterChanges::Entries later_changes;
};

struct WorldState {
  WorldSettings settings;
  uint64_t incarnation = 0;
  double cell_size = 0;
  size_t size = 0;
  Tick tick;
  uint64_t frame = 0;  // The highest stamp.
  // It is a copy, whose entities have yet to be stored. If that never happens, there is no world.
  bool unfinished = false;
  RosterState roster;  // Its writers are saved in their log, and are here only while loading.
};

struct ChangeSet {
  bool first = false;  // Of its incarnation. It replaces any other of the world's name.
  WorldState state;
  std::vector<LogId> folds_begun;  // Before these records.
  std::deque<Record> records;
  std::vector<LogId> folds_ended;  // With them.
};

}  // namespace nearfield::server
