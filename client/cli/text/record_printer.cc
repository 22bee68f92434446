#include "client/cli/text/record_printer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

using Lines = std::vector<std::vector<std::string>>;

std::string CsvLine(const Record& record) {
  const auto append = [](std::string* line, const Value& value) { *line += value.ToCsv(); };
  return absl::StrJoin(record, ",", append) + '\n';
}

// Leaves out the columns in which every cell is empty.
void PrintAligned(const Lines& table, Output& out) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      if (!row[i].empty()) widths[i] = std::max(widths[i], DisplayWidth(row[i]) + kGap);
    }
  }
  for (const auto& row : table) {
    std::string line;
    size_t padding = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      if (!row[i].empty()) line.append(std::exchange(padding, 0), ' ').append(row[i]);
      padding += widths[i] - DisplayWidth(row[i]);
    }
    out.Write(line + '\n');
  }
}

}  // namespace

Value Value::Number(double number) { return {Kind::kLiteral, FormatNumber(number)}; }
Value Value::Count(uint64_t count) { return {Kind::kLiteral, absl::StrCat(count)}; }
Value Value::Boolean(bool truth) { return {Kind::kLiteral, truth ? "true" : "false"}; }
Value Value::Integer(uint64_t integer) { return {Kind::kInteger, absl::StrCat(integer)}; }
Value Value::StringId(std::string id) { return {Kind::kStringId, std::move(id)}; }
Value Value::Text(std::string bytes) { return {Kind::kText, std::move(bytes)}; }

Value Value::List(const std::vector<std::string>& names, const std::vector<std::string>& json) {
  return {Kind::kNested, absl::StrJoin(names, " "),
          absl::StrCat("[", absl::StrJoin(json, ", "), "]")};
}

Value Value::Names(const std::vector<std::string>& names) {
  std::vector<std::string> json(names.size());
  std::transform(names.begin(), names.end(), json.begin(), JsonString);
  return List(names, json);
}

Value Value::Object(const std::vector<std::string>& names, const std::vector<Value>& values) {
  return {Kind::kNested, "", JsonObject(names, values)};
}

std::string Value::ToJson() const {
  if (kind == Kind::kNested) return nested_json;
  return kind == Kind::kLiteral ? text : JsonString(text);
}

std::string Value::ToCsv() const {
  if (kind == Kind::kStringId) return CsvField(EncodeCell(text, CellKind::kStringId));
  if (kind == Kind::kText || kind == Kind::kNested)
    return CsvField(EncodeCell(text, CellKind::kData));
  return text;
}

RecordPrinter::RecordPrinter(Format format, std::string collection,
                             std::vector<std::string> columns, Output& out)
    : format_(format),
      collection_(std::move(collection)),
      columns_(std::move(columns)),
      out_(out) {}

void RecordPrinter::Add(const Record& record) {
  const bool first = !std::exchange(opened_, true);
  if (first) out_.Write(Opening());
  switch (format_) {
    case Format::kTable:
      table_.emplace_back();
      for (const Value& value : record) table_.back().push_back(Printable(value.text));
      break;
    case Format::kJson:
      out_.Write(absl::StrCat(first ? "" : ", ", JsonObject(columns_, record)));
      break;
    case Format::kCsv:
      out_.Write(CsvLine(record));
      break;
    case Format::kIds:
      out_.Write(Printable(record.front().text) + '\n');
      break;
  }
}

void RecordPrinter::Finish() {
  if (!opened_) out_.Write(Opening());
  if (format_ == Format::kJson) out_.Write("]}\n");
  if (!table_.empty()) PrintTable();
}

std::string RecordPrinter::Opening() const {
  if (format_ == Format::kJson) return absl::StrCat("{", JsonString(collection_), ": [");
  if (format_ != Format::kCsv) return "";
  const auto append = [](std::string* line, const std::string& name) { *line += CsvField(name); };
  return absl::StrJoin(columns_, ",", append) + '\n';
}

void RecordPrinter::PrintTable() {
  std::vector<std::string> header = columns_;
  for (size_t i = 0; i < header.size(); ++i) {
    const auto unused = [i](const auto& row) { return row[i].empty(); };
    if (std::all_of(table_.begin(), table_.end(), unused)) header[i].clear();
    header[i] = Printable(header[i]);
  }
  table_.insert(table_.begin(), std::move(header));
  PrintAligned(table_, out_);
}

std::string JsonObject(const std::vector<std::string>& columns, const Record& record) {
  std::string members;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Value& value = record[i];
    if (value.kind == Value::Kind::kAbsent) continue;
    const bool is_text = IsUtf8(value.text);
    absl::StrAppend(&members, members.empty() ? "" : ", ",
                    JsonString(is_text ? columns[i] : columns[i] + "_base64"), ": ",
                    is_text ? value.ToJson() : JsonString(absl::Base64Escape(value.text)));
  }
  return absl::StrCat("{", members, "}");
}

void PrintRecord(Format format, const std::vector<std::string>& columns, const Record& record,
                 Output& out) {
  if (format == Format::kJson) {
    out.Write(JsonObject(columns, record) + '\n');
  } else if (format == Format::kTable) {
    Lines table;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!record[i].text.empty()) table.push_back({columns[i], Printable(record[i].text)});
    }
    PrintAligned(table, out);
  } else {
    RecordPrinter printer(format, "", columns, out);
    printer.Add(record);
    printer.Finish();
  }
}

}  // namespace nearfield::cli
