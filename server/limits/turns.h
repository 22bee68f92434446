// Keeps changes to a live world apart from the rounds of its views, so that a round sees one moment
// between batches. Changes share a turn, as do rounds, and while both wait they alternate.
//
//   Turn turn(turns, Turns::kRound, link);
//   if (!turn.granted()) ...   // Come back when TakeGranted names `link`.
//
// Nobody blocks here, and a turn may be kept from one slice of work to the next. Whoever has one
// must not wait for anything else, such as a reader or a disk.
//
// Thread-safe. No other lock is taken under its own.

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

namespace nearfield::server {

// Names one stream or call of a world, which can be woken. Never 0.
using LinkId = uint64_t;

class Turn;

class Turns {
 public:
  enum Kind { kChange, kRound };

  // Makes each change a turn of its own, so that the world can be looked at after each.
  void SetOneAtATime(bool one_at_a_time);

  // Those who were kept waiting, and now have their turn.
  std::vector<LinkId> TakeGranted();

 private:
  friend class Turn;

  void Grant();

  std::mutex mutex_;
  Kind present_ = kChange;
  size_t holders_ = 0;
  bool one_at_a_time_ = false;
  std::array<std::list<Turn*>, 2> waiting_;
  std::vector<LinkId> granted_;
};

// A place in the queue, and then the turn itself. Its end may grant others.
class Turn {
 public:
  // With no `link`, its holder must look for itself.
  Turn(Turns& turns, Turns::Kind kind, LinkId link = 0);
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  bool granted() const { return granted_; }

 private:
  friend class Turns;

  Turns& turns_;
  const Turns::Kind kind_;
  LinkId link_ = 0;
  std::list<Turn*>::iterator place_;
  std::atomic<bool> granted_ = false;
};

}  // namespace nearfield::server
