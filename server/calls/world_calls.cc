// The calls that create, copy, describe, change and drop worlds.

#include <atomic>
#include <optional>
#include <utility>

#include "nearfield/v1/worlds.pb.h"
#include "server/calls/calls.h"
#include "server/host/clock.h"
#include "server/limits/checks.h"
#include "server/wire/encode.h"
#include "server/wire/settings.h"
#include "server/writers/writer_link.h"

namespace nearfield::server {
namespace {

constexpr size_t kEmptyWorldBytes = size_t{64} << 10;

void Encode(const WriterInfo& writer, v1::WriterInfo& out) {
  out.set_name(writer.name);
  out.set_connected(writer.connected);
  out.set_worker(writer.worker);
  out.set_owned(writer.owned);
  out.set_applied(writer.applied);
  out.set_lease_seconds(writer.lease_seconds);
}

void Encode(const Stepping& stepping, bool with_names, v1::Stepping& out) {
  EncodeTick(stepping.published, *out.mutable_published());
  out.set_workers(stepping.workers);
  out.set_vacancies(stepping.vacancies);
  if (with_names) {
    for (const std::string& name : stepping.waiting_for) out.add_waiting_for(name);
  } else {
    out.mutable_published()->clear_stragglers();
  }
}

void Encode(const HistoryInfo& history, v1::HistorySpan& out) {
  out.set_oldest_frame(history.span.oldest_frame());
  out.set_newest_frame(history.span.newest_frame);
  out.set_seconds(history.span.seconds);
  out.set_open_frame(history.open.first);
  out.set_late_groups(history.open.late_groups);
}

void Encode(std::string_view node, World& world, v1::WorldInfo& out, bool with_names = true) {
  const WorldInfo info = world.Describe(with_names ? kMostInPage : 0);
  out.set_name(world.name());
  out.set_node(std::string(node));
  EncodeSettings(world.settings(), *out.mutable_settings());
  out.set_incarnation(world.incarnation());
  out.set_entity_count(info.size);
  out.set_cell_size(info.cell_size);
  if (info.stepping) Encode(*info.stepping, with_names, *out.mutable_stepping());
  if (const auto history = world.DescribeHistory(Now())) Encode(*history, *out.mutable_history());
  out.set_store_error(std::string(info.store_trouble.message()));
  out.set_writer_count(info.writer_count);
  for (const WriterInfo& writer : info.writers) Encode(writer, *out.add_writers());
}

template <typename Response>
MessageOr Describing(const Context& context, const absl::StatusOr<std::shared_ptr<World>>& world) {
  NEARFIELD_TRY(world.status());
  auto response = std::make_unique<Response>();
  Encode(context.node, **world, *response->mutable_info());
  return response;
}

// Waits until the new number is stored.
class SetWorkersReply : public Reply {
 public:
  SetWorkersReply(const Context& context, WorldUse use)
      : Reply(std::move(use)), link_(world()->intake(), {}, 0) {
    link_.EndOnceStored();
    Encode(context.node, *world(), *response_.mutable_info());
    hosted()->OnChanged();
  }

  absl::StatusOr<Progress> Advance(WorkBudget& budget) override {
    const WriterLink::State state = link_.Advance(Now(), budget);
    if (state == WriterLink::State::kWorking) return Progress::kWorking;
    if (state == WriterLink::State::kWaiting) return Progress::kWaiting;
    NEARFIELD_TRY(link_.status());
    return Progress::kLastMessage;
  }

  Message& message() override { return response_; }
  LinkId link() const override { return link_.id(); }

 private:
  WriterLink link_;
  v1::SetWorkersResponse response_;
};

// Waits for the new name, then for a moment between batches, and then until the copy is stored.
class CopyReply : public Reply {
 public:
  CopyReply(const Context& context, WorldUse use, std::string to)
      : Reply(std::move(use)),
        host_(context.host),
        node_(context.node),
        growth_(context.memory.growth()),
        to_(std::move(to)) {
    context.hold_name != nullptr ? (*context.hold_name)(to_, Await(name_)) : Await(name_)(nullptr);
  }
  ~CopyReply() override { EndTurn(); }

  absl::StatusOr<Progress> Advance(WorkBudget& budget) override {
    if (!name_->has_come) return Progress::kWaiting;
    NEARFIELD_TRY(name_->value.status());
    if (!copy_) {
      if (budget.strict()) {
        budget.Exhaust();
        return Progress::kWorking;
      }
      NEARFIELD_TRY(host_.CheckIsNew(to_));
      if (!turn_) turn_.emplace(world()->turns(), Turns::kRound, link_);
      if (!turn_->granted()) return Progress::kWaiting;
      NEARFIELD_TRY(Copy());
    }
    if (!stored_->has_come) return Progress::kWaiting;
    NEARFIELD_TRY(stored_->value.status());
    // In a cluster, a write counts as done if another node has taken the name.
    NEARFIELD_TRY(host_.CheckHeld(to_));
    Encode(node_, *copy_, *response_.mutable_info());
    return Progress::kLastMessage;
  }

  Message& message() override { return response_; }
  LinkId link() const override { return link_; }

 private:
  // Something that another thread gives.
  struct Awaited {
    absl::StatusOr<std::shared_ptr<const void>> value;
    std::atomic<bool> has_come = false;
  };

  NameHeld Await(const std::shared_ptr<Awaited>& awaited) const {
    return [awaited, source = hosted(), link = link_](auto value) {
      awaited->value = std::move(value);
      awaited->has_come = true;
      source->world()->Wake(link);
      source->OnTurnEnded();
    };
  }

  absl::Status Copy() {
    // A world's charge has room for a copy of its entities, and for a save.
    NEARFIELD_TRY(growth_.Resize(kEmptyWorldBytes + world()->memory().bytes()));
    Fork fork = world()->TakeFork();
    EndTurn();
    NEARFIELD_ASSIGN(copy_, host_.CreateFrom(std::move(fork), to_));
    growth_.Release();
    host_.WhenStored(to_, [done = Await(stored_)](const absl::Status& status) {
      status.ok() ? done(nullptr) : done(status);
    });
    return absl::OkStatus();
  }

  void EndTurn() {
    if (!turn_) return;
    turn_.reset();
    hosted()->OnTurnEnded();
  }

  Host& host_;
  const std::string_view node_;
  Charge growth_;
  const std::string to_;
  const LinkId link_ = world()->NewLink();
  const std::shared_ptr<Awaited> name_ = std::make_shared<Awaited>();
  const std::shared_ptr<Awaited> stored_ = std::make_shared<Awaited>();
  std::optional<Turn> turn_;
  std::shared_ptr<World> copy_;
  v1::CopyWorldResponse response_;
};

}  // namespace

MessageOr CreateWorld(const Context& context, Parse parse) {
  v1::CreateWorldRequest request;
  NEARFIELD_TRY(parse(request));
  const absl::StatusOr<WorldSettings> settings = DecodeSettings(request.settings());
  NEARFIELD_TRY(settings.status());
  Charge growth(context.memory.growth());
  if (!context.host.Find(request.world()).ok()) NEARFIELD_TRY(growth.Resize(kEmptyWorldBytes));
  const absl::StatusOr<Host::Created> created = context.host.Create(request.world(), *settings);
  NEARFIELD_TRY(created.status());
  auto response = std::make_unique<v1::CreateWorldResponse>();
  Encode(context.node, *created->world, *response->mutable_info());
  response->set_existed(created->existed);
  return response;
}

ReplyOr OpenCopyWorld(const Context& context, Parse parse) {
  v1::CopyWorldRequest request;
  NEARFIELD_TRY(parse(request));
  if (!context.grant.Allows(Scope::kAdmin, request.to())) {
    return absl::PermissionDeniedError(
        Text("CopyWorld needs a token with admin scope on world ", Quoted(request.to())));
  }
  absl::StatusOr<WorldUse> use = context.host.Use(request.world());
  NEARFIELD_TRY(use.status());
  NEARFIELD_TRY(CheckName("world", request.to()));
  return std::make_unique<CopyReply>(context, *std::move(use), request.to());
}

MessageOr GetWorld(const Context& context, Parse parse) {
  v1::GetWorldRequest request;
  NEARFIELD_TRY(parse(request));
  return Describing<v1::GetWorldResponse>(context, context.host.Find(request.world()));
}

MessageOr ListWorlds(const Context& context, Parse parse) {
  v1::ListWorldsRequest request;
  NEARFIELD_TRY(parse(request));
  NEARFIELD_TRY(context.host.CheckLoaded());
  const size_t count = PageSize(request.page_size());
  auto worlds = context.host.List(request.page_token(), count + 1, [&](std::string_view name) {
    return context.grant.Allows(Scope::kRead, name);
  });
  auto response = std::make_unique<v1::ListWorldsResponse>();
  if (worlds.size() > count) {
    worlds.pop_back();
    response->set_next_page_token(worlds.back()->name());
  }
  for (const auto& world : worlds)
    Encode(context.node, *world, *response->add_worlds(), /*with_names=*/false);
  return response;
}

MessageOr ClearWorld(const Context& context, Parse parse) {
  v1::ClearWorldRequest request;
  NEARFIELD_TRY(parse(request));
  return Describing<v1::ClearWorldResponse>(context, context.host.Clear(request.world()));
}

ReplyOr OpenSetWorkers(const Context& context, Parse parse) {
  v1::SetWorkersRequest request;
  NEARFIELD_TRY(parse(request));
  absl::StatusOr<WorldUse> use = context.host.Use(request.world());
  NEARFIELD_TRY(use.status());
  NEARFIELD_TRY(use->world()->SetWorkers(request.workers()));
  return std::make_unique<SetWorkersReply>(context, *std::move(use));
}

MessageOr DropWorld(const Context& context, Parse parse) {
  v1::DropWorldRequest request;
  NEARFIELD_TRY(parse(request));
  NEARFIELD_TRY(context.host.Drop(request.world()));
  return std::make_unique<v1::DropWorldResponse>();
}

}  // namespace nearfield::server
