#include <cstdint>

#include "client/cpp/src/writing/batch_contents.h"
#include "client/cpp/src/writing/row_checks.h"
#include "nearfield/updates.h"

namespace nearfield {

using internal::OneRow;
using internal::Verb;

void Batch::Contents::Add(const internal::Change& change) {
  static const internal::WorldRules kUnknownWorld = {.may_be_earth = true};
  status.Update(internal::CheckColumns(change, kUnknownWorld));
  if (!status.ok()) return;
  if (const auto bad = internal::FindBadRow(change, kUnknownWorld)) {
    status = internal::RowError(rows + bad->row, bad->why);
    return;
  }
  rows += encoder.Append(change, SIZE_MAX, SIZE_MAX);
}

Batch::Batch() : contents_(std::make_unique<Contents>()) {}
Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

Batch& Batch::SetFrame(uint64_t frame) {
  contents_->status.Update(internal::CheckFrame(frame, {}));
  contents_->encoder.SetFrame(frame, SIZE_MAX, SIZE_MAX);
  return *this;
}

Batch& Batch::Put(const Id& id, Point position, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kPut, id, position, attributes));
  return *this;
}

Batch& Batch::Put(const Id& id, const Box& box, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kPut, id, box, attributes));
  return *this;
}

Batch& Batch::Put(const Id& id, const Polygon& outline, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kPut, id, outline, attributes));
  return *this;
}

Batch& Batch::Put(const EntityColumns& entities) {
  contents_->Add({Verb::kPut, entities});
  return *this;
}

Batch& Batch::Move(const Id& id, Point position, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kMove, id, position, attributes));
  return *this;
}

Batch& Batch::Move(const Id& id, const Box& box, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kMove, id, box, attributes));
  return *this;
}

Batch& Batch::Move(const Id& id, const Polygon& outline, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kMove, id, outline, attributes));
  return *this;
}

Batch& Batch::Move(const EntityColumns& entities) {
  contents_->Add({Verb::kMove, entities});
  return *this;
}

Batch& Batch::Set(const Id& id, const Attributes& attributes) {
  contents_->Add(OneRow(Verb::kMove, id, attributes));
  return *this;
}

Batch& Batch::Remove(const Id& id, const RemoveOptions& options) {
  contents_->Add(internal::OneRemoval(id, options));
  return *this;
}

Batch& Batch::RemoveAll(const Ids& ids, const RemoveOptions& options) {
  contents_->Add(internal::Removal(ids, options));
  return *this;
}

Batch& Batch::Send(const Id& id, std::string_view data, const SendOptions& options) {
  contents_->Add(internal::OneMessage(id, data, options));
  return *this;
}

Batch& Batch::SendAll(const Ids& ids, std::string_view data, const SendOptions& options) {
  contents_->Add(internal::MessageToAll(ids, data, options));
  return *this;
}

Batch& Batch::SendEach(const Ids& ids, const std::vector<std::string>& data,
                       const SendOptions& options) {
  contents_->Add(internal::MessageEach(ids, data, options));
  return *this;
}

}  // namespace nearfield
