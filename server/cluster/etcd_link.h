// Chooses the member of etcd and the token for each call.
//
//   absl::Status status = link.Call(&pb::KV::Stub::Range, request, response);
//
// A member whose disk has stalled keeps its connections, and neither answers nor fails. So when one
// call runs out of time, all the others on that connection are ended too, the watch included.
// Thread-safe.

#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "grpcpp/security/credentials.h"
#include "server/cluster/etcd.h"

namespace nearfield::server {

class EtcdLink {
 public:
  using Channel = std::shared_ptr<grpc::Channel>;
  using Context = grpc::ClientContext;
  using Body = absl::FunctionRef<grpc::Status(const Channel&, Context&)>;

  static constexpr absl::Duration kPatience = absl::Seconds(3);

  EtcdLink(EtcdOptions options, std::shared_ptr<grpc::ChannelCredentials> credentials);

  // Tries each member in turn, so the request must bear taking effect twice.
  template <typename Service, typename Request, typename Response>
  absl::Status Call(grpc::Status (Service::*method)(Context*, const Request&, Response*),
                    const Request& request, Response& response) {
    absl::Status status;
    for (size_t tries = 0; tries < options_.endpoints.size(); ++tries) {
      status = CallOne(kPatience, [&](const Channel& channel, Context& context) {
        return (Service(channel).*method)(&context, request, &response);
      });
      if (status.ok()) break;
    }
    return status;
  }

  // Tries the present member only.
  absl::Status CallOne(absl::Duration patience, Body body);

  // Runs `body` once, with no deadline. There is one watch at a time.
  absl::Status Watch(Body body);

  // Ends the watch, now and from now on.
  void StopWatching();

 private:
  // One stretch of using one member.
  struct Visit {
    size_t endpoint;
    Channel channel;
    std::set<Context*> calls;  // Guarded by `mutex_`.
  };

  Channel Connect(size_t endpoint) const;
  std::shared_ptr<Visit> Present();
  std::string Token();
  grpc::Status Send(Visit& visit, const std::string& token, absl::Duration patience, Body body);
  grpc::Status LogIn(Visit& visit, std::string& token);
  absl::Status Review(Visit& visit, const grpc::Status& status);

  const EtcdOptions options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;

  std::mutex mutex_;
  std::vector<Channel> channels_;
  std::shared_ptr<Visit> present_;
  std::string token_;
  Context* watch_ = nullptr;
  bool stopped_ = false;
};

}  // namespace nearfield::server
