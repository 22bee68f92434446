// Cuts a request of columns into smaller ones. A column is any repeated field, at any depth, with
// as many values as there are rows, or as many polygons. One with a single value stands for all
// rows, and stays. So do the names of the columns wanted and the ids to leave out, however many
// they are.
//
//   v1::GetRequest part = whole;
//   ClearRows(rows, part);
//   CopyRows(whole, rows, first, count, part);

#pragma once

#include <cstddef>

#include "google/protobuf/message.h"

namespace nearfield::internal {

// Both need `rows` to be at least 2.
void ClearRows(size_t rows, google::protobuf::Message& message);
void CopyRows(const google::protobuf::Message& from, size_t rows, size_t first, size_t count,
              google::protobuf::Message& to);

}  // namespace nearfield::internal
