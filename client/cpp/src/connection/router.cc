#include "client/cpp/src/connection/router.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace nearfield::internal {
namespace {

// Worlds come and go unseen, and forgetting a holder costs only one redirect.
constexpr size_t kMostHolders = 100'000;

}  // namespace

std::vector<std::string> SplitAddresses(std::string_view list) {
  const std::string whole(list);
  // These are gRPC's own lists, of the addresses of one server.
  if (list.starts_with("ipv4:") || list.starts_with("ipv6:")) return {whole};
  std::vector<std::string> addresses = absl::StrSplit(whole, ',', absl::SkipWhitespace());
  for (std::string& address : addresses) absl::StripAsciiWhitespace(&address);
  if (addresses.empty()) addresses.push_back(whole);
  return addresses;
}

Router::Router(const std::vector<std::string>& addresses, Dial dial) : dial_(std::move(dial)) {
  for (const std::string& address : addresses) listed_.push_back(NodeAt(address));
}

std::shared_ptr<const Node> Router::Choose(const std::string& world) {
  const std::lock_guard lock(mutex_);
  const auto holder = holders_.find(world);
  return holder != holders_.end() ? holder->second : listed_[current_];
}

std::shared_ptr<grpc::Channel> Router::ChannelTo(const Node& node) {
  const std::lock_guard lock(mutex_);
  if (node.channel == nullptr) node.channel = dial_(node.address);
  return node.channel;
}

void Router::HangUp(const Node& node) {
  // Outlives the lock, since a channel's end may run the callbacks of other calls.
  std::shared_ptr<grpc::Channel> old;
  const std::lock_guard lock(mutex_);
  old.swap(node.channel);
}

void Router::Learn(const std::string& world, const std::string& holder) {
  const std::lock_guard lock(mutex_);
  if (holders_.size() >= kMostHolders) holders_.erase(holders_.begin());
  holders_[world] = NodeAt(holder);
}

void Router::Forget(const std::string& world) {
  const std::lock_guard lock(mutex_);
  holders_.erase(world);
}

void Router::Avoid(const std::string& world, const Node& node) {
  const std::lock_guard lock(mutex_);
  // Calls that fail together must not undo what the first of them has learned since.
  if (const auto holder = holders_.find(world);
      holder != holders_.end() && holder->second.get() == &node) {
    holders_.erase(holder);
  }
  if (listed_[current_].get() == &node) current_ = (current_ + 1) % listed_.size();
}

std::shared_ptr<const Node> Router::NodeAt(const std::string& address) {
  if (auto known = nodes_[address].lock()) return known;
  std::erase_if(nodes_, [](const auto& entry) { return entry.second.expired(); });
  auto node = std::make_shared<const Node>(Node{.address = address});
  nodes_[address] = node;
  return node;
}

}  // namespace nearfield::internal
