// Which node a call goes to: its world's holder, once a node has said which that is, and otherwise
// one of those that the caller listed, until that one fails.
//
//   std::shared_ptr<const Node> node = router.Choose("arena");
//   router.Learn("arena", "10.0.0.7:7420");  // From that node's redirect.
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace grpc {
class Channel;
}  // namespace grpc

namespace nearfield::internal {

struct Node {
  std::string address;
  // Under the router's lock. Null until it is needed, and after HangUp.
  mutable std::shared_ptr<grpc::Channel> channel;
};

// Never empty.
std::vector<std::string> SplitAddresses(std::string_view list);

class Router {
 public:
  using Dial = std::function<std::shared_ptr<grpc::Channel>(const std::string& address)>;

  Router(const std::vector<std::string>& addresses, Dial dial);

  size_t listed() const { return listed_.size(); }

  // `world` is empty for a call that concerns none.
  std::shared_ptr<const Node> Choose(const std::string& world);

  std::shared_ptr<grpc::Channel> ChannelTo(const Node& node);
  // The next call to `node` gets a new channel. The old one goes with its last call.
  void HangUp(const Node& node);

  void Learn(const std::string& world, const std::string& holder);
  void Forget(const std::string& world);

  // `node` has failed a call on `world`, so the next one goes elsewhere.
  void Avoid(const std::string& world, const Node& node);

 private:
  std::shared_ptr<const Node> NodeAt(const std::string& address);

  const Dial dial_;
  std::vector<std::shared_ptr<const Node>> listed_;

  std::mutex mutex_;
  size_t current_ = 0;
  std::unordered_map<std::string, std::shared_ptr<const Node>> holders_;
  // A node that is not listed is let go with the last of its worlds.
  std::map<std::string, std::weak_ptr<const Node>> nodes_;
};

}  // namespace nearfield::internal
