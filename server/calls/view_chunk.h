// Gathers a round's events into messages, each under a chunk's size.
//
//   chunk.Begin(diff);
//   while (!chunk.Continue()) Send(chunk.Take());
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>

#include "nearfield/v1/views.pb.h"
#include "server/limits/limits.h"
#include "server/views/view_set.h"
#include "server/wire/encode.h"

namespace nearfield::server {

class ViewChunk {
 public:
  ViewChunk(const World& world, const Columns& columns) : encoder_(world), columns_(columns) {}

  bool empty() const { return bytes() == 0; }
  bool full() const { return bytes() >= kEnoughInChunk; }

  // Takes as many of the dropped and refused views as fit.
  void AddNews(ViewSet& views);

  // `diff` must last until Continue returns true.
  void Begin(const ViewDiff& diff);

  // Adds what fits of that diff, and returns whether it is all in.
  bool Continue();

  // What was added. The chunk is then empty.
  v1::ViewsResponse Take();

 private:
  // With room for a radius and a count of parts in every row, should a ball or an outline come.
  size_t bytes() const {
    return entered_.Bytes() + moved_.Bytes() +
           (entered_.size() + moved_.size()) * 2 * sizeof(Word) + other_bytes_;
  }

  void AddLeaves(size_t first, size_t last);
  void AddMoves(size_t first, size_t last);
  void AddMarks();

  EntityEncoder encoder_;
  const Columns columns_;
  v1::ViewsResponse message_;
  EntityTable entered_;
  EntityTable moved_;
  size_t other_bytes_ = 0;

  const ViewDiff* diff_ = nullptr;
  size_t leaves_ = 0;
  size_t enters_ = 0;
  size_t moves_ = 0;
};

}  // namespace nearfield::server
