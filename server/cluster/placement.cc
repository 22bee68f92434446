#include "server/cluster/placement.h"

#include <algorithm>
#include <charconv>
#include <ios>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr std::string_view kNodes = "nodes/";
constexpr std::string_view kWorlds = "worlds/";
constexpr std::string_view kDraining = "draining";
constexpr std::string_view kAiling = " ailing ";

// The first two words. Any more are for later versions.
std::pair<std::string_view, std::string_view> Words(std::string_view text) {
  const size_t space = text.find(' ');
  if (space == std::string_view::npos) return {text, {}};
  const std::string_view rest = text.substr(space + 1);
  return {text.substr(0, space), rest.substr(0, rest.find(' '))};
}

// In hexadecimal, as etcdctl shows a lease.
NodeId ParseNode(std::string_view text) {
  NodeId node = kNoNode;
  std::from_chars(text.data(), text.data() + text.size(), node, 16);
  return node;
}

Entry EntryOf(std::string_view world, const Place& place) {
  std::string value = Text(std::hex, place.holder);
  if (place.next != kNoNode) value += Text(" ", std::hex, place.next);
  return {Text(kWorlds, world), std::move(value), place.revision};
}

// Gives one more world to the least loaded node, if there is any.
NodeId Load(std::map<NodeId, size_t>& loads, NodeId preferred = kNoNode) {
  const auto least = std::ranges::min_element(
      loads, {}, [&](const auto& load) { return std::pair(load.second, load.first != preferred); });
  if (least == loads.end()) return kNoNode;
  ++least->second;
  return least->first;
}

}  // namespace

std::string Placement::KeyOf(NodeId node) { return Text(kNodes, std::hex, node); }

std::string Placement::ValueOf(const Member& member) {
  if (member.draining) return Text(member.address, " ", kDraining);
  return member.ailment.empty() ? member.address : Text(member.address, kAiling, member.ailment);
}

void Placement::Apply(const Entry& entry) {
  revision_ = std::max(revision_, entry.revision);
  if (entry.key.starts_with(kWorlds)) return ApplyPlace(entry.key.substr(kWorlds.size()), entry);
  if (!entry.key.starts_with(kNodes)) return;
  const NodeId node = ParseNode(entry.key.substr(kNodes.size()));
  members_.erase(node);
  if (!entry.value || node == kNoNode) return;
  const auto [address, state] = Words(*entry.value);
  const std::string rest = entry.value->substr(address.size());
  members_[node] = {std::string(address), state == kDraining,
                    rest.starts_with(kAiling) ? rest.substr(kAiling.size()) : "", entry.revision};
}

void Placement::ApplyPlace(const std::string& world, const Entry& entry) {
  if (const auto old = places_.extract(world)) {
    const auto held = worlds_.find(old.mapped().holder);
    held->second.erase(world);
    if (held->second.empty()) worlds_.erase(held);
    moving_.erase(world);
  }
  if (!entry.value) return;
  const auto [holder, next] = Words(*entry.value);
  const Place place = {ParseNode(holder), ParseNode(next), entry.revision};
  places_[world] = place;
  worlds_[place.holder].insert(world);
  if (place.next != kNoNode) moving_.insert(world);
}

const Member* Placement::FindMember(NodeId node) const {
  const auto found = members_.find(node);
  return found == members_.end() ? nullptr : &found->second;
}

const Place* Placement::FindPlace(std::string_view world) const {
  const auto found = places_.find(world);
  return found == places_.end() ? nullptr : &found->second;
}

NodeId Placement::NodeAt(std::string_view address) const {
  // By revision, since ids are not in the order of time.
  std::pair<int64_t, NodeId> latest = {0, kNoNode};
  for (const auto& [node, member] : members_) {
    if (member.address == address) latest = std::max(latest, {member.revision, node});
  }
  return latest.second;
}

const Placement::Names& Placement::WorldsOf(NodeId node) const {
  static const Names none;
  const auto found = worlds_.find(node);
  return found == worlds_.end() ? none : found->second;
}

size_t Placement::CountUnplaced() const {
  size_t count = places_.size();
  for (const auto& [node, member] : members_) count -= WorldsOf(node).size();
  return count;
}

bool Placement::TakesWorlds(NodeId node) const {
  const Member* member = FindMember(node);
  return member != nullptr && !member->draining && member->ailment.empty();
}

bool Placement::IsDraining(NodeId node) const {
  const Member* member = FindMember(node);
  return member != nullptr && member->draining;
}

bool Placement::IsAiling(NodeId node) const {
  const Member* member = FindMember(node);
  return member != nullptr && !member->ailment.empty();
}

NodeId Placement::Coordinator() const {
  for (const auto& [node, member] : members_) {
    if (member.ailment.empty()) return node;
  }
  return kNoNode;
}

Placement::Loads Placement::CountLoads() const {
  Loads loads;
  for (const auto& [node, member] : members_) {
    if (TakesWorlds(node)) loads[node] = WorldsOf(node).size();
  }
  for (const std::string& world : moving_) {
    const Place& place = places_.at(world);
    if (!loads.contains(place.next)) continue;
    ++loads[place.next];
    if (loads.contains(place.holder)) --loads[place.holder];
  }
  return loads;
}

NodeId Placement::LeastLoaded(NodeId except) const {
  Loads loads = CountLoads();
  loads.erase(except);
  return Load(loads);
}

std::vector<Entry> Placement::PlanPlaces(std::span<const std::string> worlds,
                                         NodeId preferred) const {
  Loads loads = CountLoads();
  std::vector<Entry> plan;
  if (loads.empty()) return plan;
  for (const std::string& world : worlds) {
    if (!places_.contains(world)) plan.push_back(EntryOf(world, {Load(loads, preferred)}));
  }
  return plan;
}

std::vector<Entry> Placement::PlanToHold(const std::string& world, NodeId node) const {
  const Place* place = FindPlace(world);
  if (place == nullptr) return {EntryOf(world, {node})};
  if (place->holder == node || place->next != kNoNode) return {};
  return {PlanMove(world, node)};
}

std::vector<Entry> Placement::PlanRescue() const {
  std::vector<Entry> plan;
  if (CountUnplaced() == 0) return plan;
  Loads loads = CountLoads();
  if (loads.empty()) return plan;
  for (const auto& [holder, worlds] : worlds_) {
    if (members_.contains(holder)) continue;
    for (const std::string& world : worlds) {
      const Place& place = places_.at(world);
      const NodeId node = TakesWorlds(place.next) ? place.next : Load(loads);
      plan.push_back(EntryOf(world, {node, kNoNode, place.revision}));
    }
  }
  return plan;
}

std::vector<Entry> Placement::PlanHandovers(std::span<const std::string> worlds) const {
  Loads loads = CountLoads();
  std::vector<Entry> plan;
  for (const std::string& world : worlds) {
    const Place& place = places_.at(world);
    NodeId node = place.holder;
    if (TakesWorlds(place.next)) {
      node = place.next;
    } else if (!TakesWorlds(place.holder) && !loads.empty()) {
      node = Load(loads);
    }
    plan.push_back(EntryOf(world, {node, kNoNode, place.revision}));
  }
  return plan;
}

Entry Placement::PlanMove(const std::string& world, NodeId next) const {
  const Place& place = places_.at(world);
  return EntryOf(world, {place.holder, next, place.revision});
}

std::vector<Entry> Placement::PlanRebalance() const {
  Loads loads = CountLoads();
  std::map<NodeId, std::vector<const std::string*>> movable;
  for (const auto& [node, load] : loads) {
    for (const std::string& world : WorldsOf(node)) {
      if (!moving_.contains(world)) movable[node].push_back(&world);
    }
  }
  std::vector<Entry> plan;
  while (!loads.empty()) {
    const auto [least, most] = std::ranges::minmax_element(loads, {}, &Loads::value_type::second);
    std::vector<const std::string*>& worlds = movable[most->first];
    if (most->second < least->second + 2 || worlds.empty()) break;
    plan.push_back(PlanMove(*worlds.back(), least->first));
    worlds.pop_back();
    --most->second;
    ++least->second;
  }
  return plan;
}

Entry Placement::PlanRemoval(const std::string& world) const {
  return {Text(kWorlds, world), std::nullopt, places_.at(world).revision};
}

}  // namespace nearfield::server
