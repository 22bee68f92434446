// What a Batch holds, for World::Update to send.

#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "client/cpp/src/writing/batch_encoder.h"
#include "client/cpp/src/writing/change.h"
#include "nearfield/updates.h"

namespace nearfield {

struct Batch::Contents {
  void Add(const internal::Change& change);

  internal::BatchEncoder encoder;
  size_t rows = 0;
  // The first fault. It names a row by its position in the whole batch.
  absl::Status status;
};

}  // namespace nearfield
