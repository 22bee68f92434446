#include "server/host/host.h"

#include <algorithm>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <utility>

#include "server/host/clock.h"
#include "server/world/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

// Random, so that it differs from those of earlier runs of the server too.
uint64_t NewIncarnation() {
  thread_local std::random_device device;
  return std::uniform_int_distribution<uint64_t>(1)(device);
}

absl::Status NoSuchWorld(std::string_view name) {
  NEARFIELD_TRY(CheckName("world", name));
  return absl::NotFoundError(Text("there is no world ", Quoted(name), "; create it first"));
}

// A worker that returns may know the world by its present number of workers.
bool Matches(const World& world, WorldSettings settings) {
  if (world.settings().stepped() && world.Describe(0).stepping->workers == settings.workers) {
    settings.workers = world.settings().workers;
  }
  return settings == world.settings();
}

}  // namespace

Host::Host(const HostOptions& options)
    : max_worlds_(options.max_worlds), shards_(options.cores), pool_(options.cores) {}

Host::~Host() {
  for (Shard& shard : shards_) shard.Stop();
  pool_.Stop();
}

absl::StatusOr<Host::Created> Host::Create(std::string_view name, const WorldSettings& settings) {
  NEARFIELD_TRY(CheckName("world", name));
  NEARFIELD_TRY(CheckSettings(settings));
  Stripe& stripe = stripes_[StripeIndex(name)];
  std::unique_lock writing(stripe.lock);
  if (const auto found = stripe.worlds.find(name); found != stripe.worlds.end()) {
    const WorldUse use(found->second);
    if (Matches(*use.world(), settings)) return Created{use.world(), true};
    return absl::AlreadyExistsError(Text("world ", Quoted(name), " exists with other settings (",
                                         Describe(use.world()->settings()),
                                         "); drop it, or choose another name"));
  }
  if (++world_count_ > max_worlds_) {
    --world_count_;
    return absl::ResourceExhaustedError(
        Text("the server holds its limit of ", max_worlds_, " worlds (--max-worlds); drop one"));
  }
  const Created created = {
      stripe.worlds.emplace(name, Start(name, settings)).first->second->world()};
  writing.unlock();
  spdlog::info("created world {}: {}", name, Describe(settings));
  return created;
}

absl::StatusOr<WorldUse> Host::Use(std::string_view name) {
  const Stripe& stripe = stripes_[StripeIndex(name)];
  const std::shared_lock reading(stripe.lock);
  const auto found = stripe.worlds.find(name);
  if (found == stripe.worlds.end()) return NoSuchWorld(name);
  return WorldUse(found->second);
}

absl::StatusOr<std::shared_ptr<World>> Host::Find(std::string_view name) const {
  const Stripe& stripe = stripes_[StripeIndex(name)];
  const std::shared_lock reading(stripe.lock);
  const auto found = stripe.worlds.find(name);
  if (found == stripe.worlds.end()) return NoSuchWorld(name);
  return found->second->world();
}

std::vector<std::shared_ptr<World>> Host::List(
    std::string_view after, size_t count,
    const std::function<bool(std::string_view)>& filter) const {
  absl::btree_map<std::string_view, std::shared_ptr<World>> first;
  for (const Stripe& stripe : stripes_) {
    const std::shared_lock reading(stripe.lock);
    for (auto it = stripe.worlds.upper_bound(after); it != stripe.worlds.end(); ++it) {
      const std::shared_ptr<World>& world = it->second->world();
      if (first.size() == count && (count == 0 || world->name() > first.rbegin()->first)) break;
      if (filter && !filter(world->name())) continue;
      first.emplace(world->name(), world);
      if (first.size() > count) first.erase(std::prev(first.end()));
    }
  }
  std::vector<std::shared_ptr<World>> worlds;
  worlds.reserve(first.size());
  for (auto& [name, world] : first) worlds.push_back(std::move(world));
  return worlds;
}

absl::StatusOr<std::shared_ptr<World>> Host::Clear(std::string_view name) {
  Stripe& stripe = stripes_[StripeIndex(name)];
  std::unique_lock writing(stripe.lock);
  const auto found = stripe.worlds.find(name);
  if (found == stripe.worlds.end()) return NoSuchWorld(name);
  auto old = std::exchange(found->second, Start(name, found->second->world()->settings()));
  const std::shared_ptr<World> world = found->second->world();
  writing.unlock();
  spdlog::info("cleared world {}", name);
  Retire(std::move(old), absl::FailedPreconditionError(
                             Text("world ", Quoted(name), " was cleared; put everything again")));
  return world;
}

absl::Status Host::Drop(std::string_view name) {
  Stripe& stripe = stripes_[StripeIndex(name)];
  std::unique_lock writing(stripe.lock);
  auto dropped = stripe.worlds.extract(std::string(name));
  writing.unlock();
  if (dropped.empty()) return NoSuchWorld(name);
  --world_count_;
  spdlog::info("dropped world {}", name);
  Retire(std::move(dropped.mapped()),
         absl::NotFoundError(Text("world ", Quoted(name), " was dropped")));
  return absl::OkStatus();
}

void Host::DropIfIdle(HostedWorld& hosted) {
  const std::string& name = hosted.world()->name();
  Stripe& stripe = stripes_[StripeIndex(name)];
  // Uses begin under this lock, so none can slip in between the check and the drop.
  std::unique_lock writing(stripe.lock);
  const auto found = stripe.worlds.find(name);
  const absl::Time now = Now();
  if (found == stripe.worlds.end() || found->second.get() != &hosted || hosted.IdleAt(now) > now) {
    return;
  }
  stripe.worlds.erase(found);
  writing.unlock();
  --world_count_;
  spdlog::info("dropped world {}, which was idle", name);
  Retire(hosted.shared_from_this(), absl::NotFoundError(Text("world ", Quoted(name), " was idle")));
}

void Host::EndStreams() {
  for (const Stripe& stripe : stripes_) {
    std::vector<std::shared_ptr<HostedWorld>> worlds;
    {
      const std::shared_lock reading(stripe.lock);
      for (const auto& [name, hosted] : stripe.worlds) worlds.push_back(hosted);
    }
    for (const auto& hosted : worlds) hosted->End(absl::UnavailableError("the server is stopping"));
  }
}

size_t Host::StripeIndex(std::string_view name) const {
  return absl::Hash<std::string_view>()(name) % stripes_.size();
}

std::shared_ptr<HostedWorld> Host::Start(std::string_view name, const WorldSettings& settings) {
  return HostedWorld::Start(std::make_shared<World>(std::string(name), settings, NewIncarnation()),
                            shards_[started_++ % shards_.size()], pool_,
                            [this](HostedWorld& hosted) { DropIfIdle(hosted); });
}

void Host::Retire(std::shared_ptr<HostedWorld> hosted, const absl::Status& why) {
  hosted->End(why);
  // Freeing a large world takes a while, so a worker holds it last, unless a request still does.
  HostedWorld& retired = *hosted;
  retired.Submit([last = std::move(hosted)](Budget&) { return true; });
}

}  // namespace nearfield::server
