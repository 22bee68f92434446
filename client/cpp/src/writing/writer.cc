#include "nearfield/writer.h"

#include <utility>

#include "client/cpp/src/writing/change.h"
#include "client/cpp/src/writing/update_stream.h"

namespace nearfield {

using internal::OneRow;
using internal::Verb;

Writer::Writer(std::shared_ptr<internal::UpdateStream> stream) : stream_(std::move(stream)) {}

Writer& Writer::operator=(Writer other) noexcept {
  stream_.swap(other.stream_);
  return *this;
}

Writer::~Writer() {
  if (stream_ != nullptr) stream_->Finish();
}

const std::string& Writer::name() const { return stream_->options().name; }

absl::StatusOr<Ids> Writer::AwaitOpen(const CallOptions& call) { return stream_->AwaitOpen(call); }

absl::Status Writer::SetFrame(uint64_t frame) { return stream_->SetFrame(frame); }

absl::Status Writer::Put(const Id& id, Point position, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kPut, id, position, attributes));
}

absl::Status Writer::Put(const Id& id, const Box& box, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kPut, id, box, attributes));
}

absl::Status Writer::Put(const Id& id, const Polygon& outline, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kPut, id, outline, attributes));
}

absl::Status Writer::Put(const EntityColumns& entities) {
  return stream_->Add({Verb::kPut, entities});
}

absl::Status Writer::Move(const Id& id, Point position, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kMove, id, position, attributes));
}

absl::Status Writer::Move(const Id& id, const Box& box, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kMove, id, box, attributes));
}

absl::Status Writer::Move(const Id& id, const Polygon& outline, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kMove, id, outline, attributes));
}

absl::Status Writer::Move(const EntityColumns& entities) {
  return stream_->Add({Verb::kMove, entities});
}

absl::Status Writer::Set(const Id& id, const Attributes& attributes) {
  return stream_->Add(OneRow(Verb::kMove, id, attributes));
}

absl::Status Writer::Remove(const Id& id, const RemoveOptions& options) {
  return stream_->Add(internal::OneRemoval(id, options));
}

absl::Status Writer::RemoveAll(const Ids& ids, const RemoveOptions& options) {
  return stream_->Add(internal::Removal(ids, options));
}

absl::Status Writer::HandOver(const Ids& ids, std::string_view to) {
  if (absl::Status status = internal::CheckWriterName(to); !status.ok()) return status;
  return stream_->Add(internal::Handover(ids, to));
}

absl::Status Writer::Release(const Ids& ids) { return stream_->Add(internal::Handover(ids, "")); }

absl::Status Writer::Send(const Id& id, std::string_view data, const SendOptions& options) {
  return stream_->Add(internal::OneMessage(id, data, options));
}

absl::Status Writer::SendAll(const Ids& ids, std::string_view data, const SendOptions& options) {
  return stream_->Add(internal::MessageToAll(ids, data, options));
}

absl::Status Writer::SendEach(const Ids& ids, const std::vector<std::string>& data,
                              const SendOptions& options) {
  return stream_->Add(internal::MessageEach(ids, data, options));
}

absl::Status Writer::Flush(const CallOptions& call) { return stream_->Flush(call); }

uint64_t Writer::EndBatch() { return stream_->EndBatch(); }

absl::StatusOr<TickReport> Writer::Commit(const CallOptions& call) {
  if (absl::Status status = EndTick(); !status.ok()) return status;
  return AwaitTick(call);
}

absl::Status Writer::EndTick() { return stream_->EndTick(); }

absl::StatusOr<TickReport> Writer::AwaitTick(const CallOptions& call) {
  return stream_->AwaitTick(call);
}

WriterProgress Writer::progress() const { return stream_->progress(); }

Outcome Writer::TakeOutcome() { return stream_->TakeOutcome(); }

absl::Status Writer::status() const { return stream_->status(); }

absl::Status Writer::Close(const CallOptions& call) { return stream_->Close(call); }

void Writer::Cancel() { stream_->Cancel(); }

}  // namespace nearfield
