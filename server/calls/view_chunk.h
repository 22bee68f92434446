// Gathers a round's events into messages, each under a chunk's size.
//
//   chunk.Add(diff);
//   for (; chunk.full(); chunk.Refill()) Send(chunk.Take());
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <list>

#include "nearfield/v1/views.pb.h"
#include "server/limits/limits.h"
#include "server/views/view_set.h"
#include "server/wire/encode.h"

namespace nearfield::server {

class ViewChunk {
 public:
  ViewChunk(const World& world, const Columns& columns, MemoryQuota& memory)
      : encoder_(world), columns_(columns), waiting_charge_(memory) {}

  bool empty() const { return bytes() == 0; }
  bool full() const { return bytes() >= kEnoughInChunk; }

  // Takes as many of the dropped and refused views as fit.
  void AddNews(ViewSet& views);

  // What does not fit is copied, and waits. The diff's members must stay as they are meanwhile.
  void Add(const ViewDiff& diff);
  // Adds what fits of that.
  void Refill();

  // What was added. The chunk is then empty.
  v1::ViewsResponse Take();

 private:
  // With room for a radius and a count of parts in every row, should a ball or an outline come.
  size_t bytes() const {
    return entered_.Bytes() + moved_.Bytes() +
           (entered_.size() + moved_.size()) * 2 * sizeof(Word) + other_bytes_;
  }

  // Adds what fits of the rest of a diff, and returns whether it is all in.
  bool Continue(const ViewDiff& diff);
  void AddLeaves(const ViewDiff& diff, RowRange rows);
  void AddMoves(const ViewDiff& diff, RowRange rows);
  void AddCrossings(const ViewDiff& diff, RowRange rows);
  void AddMarks(const ViewDiff& diff);

  EntityEncoder encoder_;
  const Columns columns_;
  v1::ViewsResponse message_;
  EntityTable entered_;
  EntityTable moved_;
  size_t other_bytes_ = 0;

  std::list<ViewDiff> waiting_;
  Charge waiting_charge_;
  // How much is in of the first of those.
  size_t leaves_ = 0;
  size_t enters_ = 0;
  size_t moves_ = 0;
  size_t crossings_ = 0;
};

}  // namespace nearfield::server
