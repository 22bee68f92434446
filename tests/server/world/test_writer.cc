#include "tests/server/world/test_writer.h"

#include <stdexcept>
#include <utility>

namespace nearfield::server {

namespace {

Opening HavingHeard(Opening opening, uint64_t heard) {
  opening.heard = heard;
  return opening;
}

}  // namespace

TestWriter::TestWriter(const TestWorld& world, const Opening& opening, uint64_t heard)
    : link(world->intake(), HavingHeard(opening, heard), kMaxTickBytes),
      last_notice(heard),
      settles(!world->saved()),
      world_(world) {
  Pump().IgnoreError();
}

absl::Status TestWriter::Send(const BatchBuilder& batch, uint64_t commit_tick) {
  link.Offer({++sequence, batch.Build(), commit_tick, confirms ? last_notice : 0});
  return Pump();
}

void TestWriter::Close() {
  link.Offer({.heard = confirms ? last_notice : 0, .close = true});
  Pump().IgnoreError();
}

absl::Status TestWriter::Beat() {
  link.OnMessage();
  link.Offer({.heard = confirms ? last_notice : 0});
  absl::Status status = Pump();
  link.AwaitMessage(world_.now);
  return status;
}

absl::Status TestWriter::Pump() {
  WriterLink::State state;
  do {
    WorkBudget budget = WorkBudget::Slice();
    state = link.Advance(world_.now, budget);
  } while (
      state == WriterLink::State::kWorking ||
      (settles && world_->SettlementDue() <= world_.now && world_->Settle(world_.now).published));
  for (Ack& ack : link.TakeAcks()) {
    if (ack.marks.applied < marks.applied) throw std::runtime_error("a mark went back");
    marks = ack.marks;
    uint64_t batch = marks.applied - ack.orders.size();
    for (const uint64_t order : ack.orders) orders[++batch] = order;
    if (ack.opened) opened = std::move(ack.opened);
    if (!ack.notice) continue;
    last_notice = ack.notice_number;
    notices.push_back(*ack.notice);
  }
  return state == WriterLink::State::kEnded ? link.status() : absl::OkStatus();
}

std::string TestWriter::Failure(absl::StatusCode code) {
  const absl::Status status = Pump();
  if (status.code() != code)
    throw std::runtime_error("the stream's status is " + status.ToString());
  return std::string(status.message());
}

Names TestWriter::Listed(IdList Outcome::*list) const {
  Names all;
  for (const Notice& notice : notices) {
    for (const Name& id : NamesOf(notice.outcome.*list)) all.push_back(id);
  }
  return all;
}

Names TestWriter::Listed(IdList Notice::*list) const {
  Names all;
  for (const Notice& notice : notices) {
    for (const Name& id : NamesOf(notice.*list)) all.push_back(id);
  }
  return all;
}

}  // namespace nearfield::server
