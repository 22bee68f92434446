// Sorting, with Highway's vectorized sort wherever the keys are numbers. Thread-safe.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/index/buffer.h"

namespace nearfield::server {

void SortWords(std::span<uint64_t> words);

// Sets `rows` to the rows of `ids`, lowest id first.
void OrderById(const IdList& ids, Buffer<Row>& rows);

// Each of them once, in order.
IdList Distinct(const IdList& ids);

// Sets `rows` to the rows of `ids`, nearest first, and lowest id first among equals.
void OrderByDistance(const IdList& ids, std::span<const double> distances, Buffer<Row>& rows);

// The rows whose mark is not 0.
Buffer<Row> MarkedRows(std::span<const uint8_t> marks);

// Among `rows`, which are in id order.
std::optional<Row> FindSorted(const IdList& ids, RowRange rows, Id id);

}  // namespace nearfield::server
