#include "client/cpp/src/filters.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/fill.h"

namespace nearfield::internal {
namespace {

void EncodeTags(std::span<const TagFilter> filters, v1::QueryRequest& request) {
  if (filters.size() == 1 && filters.front() == TagFilter{}) return;
  FillShared(filters, &TagFilter::any_tags, request.mutable_any_tags());
  FillShared(filters, &TagFilter::all_tags, request.mutable_all_tags());
  FillShared(filters, &TagFilter::no_tags, request.mutable_no_tags());
}

// The wire has the same fields for every query, so a query that does not test one gets no limits.
void EncodeEach(std::span<const std::vector<Where>> wheres, Wheres& out) {
  struct Test {
    std::string_view field;
    v1::Where* column;
    size_t rows_done = 0;
  };
  std::vector<Test> tests;
  const Where unlimited;
  for (size_t row = 0; row < wheres.size(); ++row) {
    for (const Where& where : wheres[row]) {
      auto test = std::ranges::find_if(tests, [&](const Test& other) {
        return other.rows_done <= row && other.field == where.field;
      });
      if (test == tests.end()) {
        test = tests.insert(test, {where.field, out.Add()});
        test->column->set_field(SendableName(where.field));
        test->column->mutable_min()->Resize(wheres.size(), unlimited.min);
        test->column->mutable_max()->Resize(wheres.size(), unlimited.max);
      }
      test->column->set_min(row, where.min);
      test->column->set_max(row, where.max);
      test->rows_done = row + 1;
    }
  }
}

absl::Status EncodeExcluded(const QueryOptions& options, v1::QueryRequest& request) {
  if (const char* fault = IdsFault(options.excluded)) {
    return absl::InvalidArgumentError(absl::StrCat("excluded: ", fault));
  }
  if (!options.excluded.empty()) Encode(options.excluded, *request.mutable_excluded());
  for (size_t row = 0; row < options.excluded_each.size(); ++row) {
    const Ids& ids = options.excluded_each[row];
    if (const char* fault = IdsFault(ids)) {
      return RowError(row, absl::StrCat("excluded: ", fault));
    }
    v1::Ids& all = *request.mutable_excluded();
    Encode(ids, all);
    if (!all.ids().empty() && !all.string_ids().empty()) return RowError(row, kMixedIds);
    request.add_excluded_counts(ids.size());
  }
  return absl::OkStatus();
}

}  // namespace

void Encode(const TagFilter& filter, v1::TagFilter& out) {
  out.set_any_tags(filter.any_tags);
  out.set_all_tags(filter.all_tags);
  out.set_no_tags(filter.no_tags);
}

void Encode(std::span<const Where> where, Wheres& out) {
  for (const auto& [field, min, max] : where) {
    v1::Where& test = *out.Add();
    test.set_field(SendableName(field));
    test.add_min(min);
    test.add_max(max);
  }
}

const char* IdsFault(const Ids& ids) {
  if (!ids.integers.empty() && !ids.strings.empty()) return kMixedIds;
  for (const std::string& id : ids.strings) {
    if (const char* fault = StringIdFault(id)) return fault;
  }
  return nullptr;
}

void Encode(const Ids& ids, v1::Ids& out) {
  out.mutable_ids()->Add(ids.integers.begin(), ids.integers.end());
  out.mutable_string_ids()->Add(ids.strings.begin(), ids.strings.end());
}

absl::StatusOr<size_t> EncodeFilters(const QueryOptions& options, size_t rows,
                                     v1::QueryRequest& request) {
  absl::Status status =
      CheckTwins("filter", options.filter != TagFilter{}, "filters", options.filters.size(), rows);
  status.Update(CheckTwins("where", !options.where.empty(), "wheres", options.wheres.size(), rows));
  status.Update(CheckTwins("excluded", !options.excluded.empty(), "excluded_each",
                           options.excluded_each.size(), rows));
  status.Update(EncodeExcluded(options, request));
  if (!status.ok()) return status;

  const std::span<const TagFilter> filters = options.filters;
  EncodeTags(filters.empty() ? std::span(&options.filter, 1) : filters, request);
  EncodeEach(options.wheres, *request.mutable_where());
  // Three tag masks, both ends of each interval of its own, and a count of ids.
  const size_t numbers = 3 + 2 * request.where_size() + (options.excluded_each.empty() ? 0 : 1);
  Encode(options.where, *request.mutable_where());
  return numbers * 8;
}

}  // namespace nearfield::internal
