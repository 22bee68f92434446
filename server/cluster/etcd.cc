#include "server/cluster/etcd.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <mutex>
#include <system_error>
#include <utility>

#include "absl/functional/function_ref.h"
#include "etcd.grpc.pb.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

namespace pb = etcdserverpb;

using Channel = std::shared_ptr<grpc::Channel>;
using Context = grpc::ClientContext;

// By default etcd allows a transaction 128 operations, counting those of one nested in it.
constexpr size_t kMostInTransaction = 100;
constexpr int64_t kMostInPage = 10'000;
constexpr absl::Duration kPatience = absl::Seconds(3);

absl::Status ReadPem(std::string_view flag, const std::string& path, std::string& pem) {
  if (path.empty()) return absl::OkStatus();
  std::ifstream file(path);
  if (!std::getline(file, pem, '\0') && !file.eof()) {
    return Invalid("cannot read ", flag, " ", path, ": ", std::generic_category().message(errno));
  }
  if (pem.find("-----BEGIN ") != std::string::npos) return absl::OkStatus();
  return Invalid(flag, " ", path, " is not in PEM");
}

// The least key after all that start with `prefix`, which ends in a slash.
std::string EndOf(std::string prefix) {
  ++prefix.back();
  return prefix;
}

void Expect(pb::TxnRequest& transaction, const std::string& key, pb::Compare::Result result,
            int64_t revision) {
  pb::Compare& compare = *transaction.add_compare();
  compare.set_key(key);
  compare.set_target(pb::Compare::MOD);
  compare.set_result(result);
  compare.set_mod_revision(revision);
}

pb::PutRequest& AddPut(pb::TxnRequest& transaction, const std::string& key,
                       const std::string& value) {
  pb::PutRequest& put = *transaction.add_success()->mutable_put();
  put.set_key(key);
  put.set_value(value);
  return put;
}

}  // namespace

// Chooses the endpoint and the token for each call.
class Etcd::Link {
 public:
  using Body = absl::FunctionRef<grpc::Status(const Channel&, Context&)>;

  Link(EtcdOptions options, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
       absl::Duration renewal_patience)
      : options_(std::move(options)), renewal_patience_(renewal_patience) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
    arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1'000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5'000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    arguments.SetMaxReceiveMessageSize(-1);
    for (const std::string& endpoint : options_.endpoints) {
      channels_.push_back(grpc::CreateCustomChannel("dns:///" + endpoint, credentials, arguments));
    }
  }

  absl::Duration renewal_patience() const { return renewal_patience_; }

  // A call with endless patience is the watch, of which there is one at a time.
  absl::Status Call(absl::Duration patience, Body body) {
    std::unique_lock lock(mutex_);
    const size_t endpoint = current_;
    std::string token = token_;
    lock.unlock();
    if (token.empty() && !options_.user.empty()) {
      NEARFIELD_TRY(Review(endpoint, LogIn(channels_[endpoint], token)));
    }
    Context context;
    if (!token.empty()) context.AddMetadata("token", token);
    // Otherwise a member that is cut off from the others would keep a watch open, and silent.
    context.AddMetadata("hasleader", "true");
    if (patience != absl::InfiniteDuration()) {
      context.set_deadline(DeadlineIn(patience));
      return Review(endpoint, body(channels_[endpoint], context));
    }
    lock.lock();
    watch_ = &context;
    if (stopped_ || endpoint != current_) context.TryCancel();
    lock.unlock();
    const grpc::Status status = body(channels_[endpoint], context);
    lock.lock();
    watch_ = nullptr;
    lock.unlock();
    return Review(endpoint, status);
  }

  template <typename Service, typename Request, typename Response>
  absl::Status Call(grpc::Status (Service::*method)(Context*, const Request&, Response*),
                    const Request& request, Response& response) {
    return Call(kPatience, [&](const Channel& channel, Context& context) {
      return (Service(channel).*method)(&context, request, &response);
    });
  }

  void StopWatching() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    if (watch_ != nullptr) watch_->TryCancel();
  }

 private:
  static std::chrono::system_clock::time_point DeadlineIn(absl::Duration patience) {
    return std::chrono::system_clock::now() + absl::ToChronoMilliseconds(patience);
  }

  grpc::Status LogIn(const Channel& channel, std::string& token) {
    pb::AuthenticateRequest request;
    request.set_name(options_.user);
    request.set_password(options_.password);
    pb::AuthenticateResponse response;
    Context context;
    context.set_deadline(DeadlineIn(kPatience));
    grpc::Status status = pb::Auth::Stub(channel).Authenticate(&context, request, &response);
    const std::lock_guard lock(mutex_);
    token = token_ = response.token();
    return status;
  }

  absl::Status Review(size_t endpoint, const grpc::Status& status) {
    if (status.ok()) return absl::OkStatus();
    const grpc::StatusCode code = status.error_code();
    const std::lock_guard lock(mutex_);
    if (code != grpc::UNAVAILABLE && code != grpc::DEADLINE_EXCEEDED && code != grpc::CANCELLED) {
      // etcd has several codes for a token that is out of date.
      token_.clear();
    } else if (endpoint == current_ && channels_.size() > 1) {
      current_ = (current_ + 1) % channels_.size();
      if (watch_ != nullptr) watch_->TryCancel();
    }
    return absl::UnavailableError(
        Text("etcd at ", options_.endpoints[endpoint], ": ", status.error_message()));
  }

  const EtcdOptions options_;
  const absl::Duration renewal_patience_;
  std::vector<Channel> channels_;

  std::mutex mutex_;
  size_t current_ = 0;
  std::string token_;
  Context* watch_ = nullptr;
  bool stopped_ = false;
};

absl::StatusOr<std::unique_ptr<Etcd>> Etcd::Open(EtcdOptions options, absl::Duration patience) {
  grpc::SslCredentialsOptions tls;
  NEARFIELD_TRY(ReadPem("--etcd-ca", options.ca, tls.pem_root_certs));
  NEARFIELD_TRY(ReadPem("--etcd-cert", options.cert, tls.pem_cert_chain));
  NEARFIELD_TRY(ReadPem("--etcd-key", options.key, tls.pem_private_key));
  const auto credentials =
      options.ca.empty() ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(tls);
  std::string prefix = options.prefix.ends_with('/') ? options.prefix : options.prefix + '/';
  return std::unique_ptr<Etcd>(new Etcd(
      std::move(prefix), std::make_unique<Link>(std::move(options), credentials, patience)));
}

Etcd::Etcd(std::string prefix, std::unique_ptr<Link> link)
    : prefix_(std::move(prefix)), link_(std::move(link)) {}

Etcd::~Etcd() = default;

absl::StatusOr<Etcd::Granted> Etcd::Grant(absl::Duration ttl) {
  pb::LeaseGrantRequest request;
  request.set_ttl(absl::ToInt64Seconds(ttl));
  pb::LeaseResponse response;
  NEARFIELD_TRY(link_->Call(&pb::Lease::Stub::LeaseGrant, request, response));
  return Granted{static_cast<uint64_t>(response.id()), absl::Seconds(response.ttl())};
}

absl::StatusOr<Etcd::Granted> Etcd::Renew(uint64_t lease) {
  pb::LeaseRequest request;
  request.set_id(lease);
  pb::LeaseResponse response;
  const auto renew = [&](const Channel& channel, Context& context) {
    pb::Lease::Stub stub(channel);
    const auto stream = stub.LeaseKeepAlive(&context);
    stream->WriteLast(request, {});
    const bool answered = stream->Read(&response);
    const grpc::Status status = stream->Finish();
    if (answered) return grpc::Status::OK;
    return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "a renewal got no answer") : status;
  };
  NEARFIELD_TRY(link_->Call(link_->renewal_patience(), renew));
  return Granted{lease, absl::Seconds(std::max<int64_t>(response.ttl(), 0))};
}

absl::Status Etcd::Revoke(uint64_t lease) {
  pb::LeaseRequest request;
  request.set_id(lease);
  pb::LeaseResponse response;
  return link_->Call(&pb::Lease::Stub::LeaseRevoke, request, response);
}

absl::StatusOr<bool> Etcd::Has(const std::string& key) {
  pb::RangeRequest request;
  request.set_key(prefix_ + key);
  pb::RangeResponse response;
  NEARFIELD_TRY(link_->Call(&pb::KV::Stub::Range, request, response));
  return !response.kvs().empty();
}

absl::Status Etcd::Put(const std::string& key, const std::string& value, uint64_t lease) {
  pb::TxnRequest request;
  AddPut(request, prefix_ + key, value).set_lease(lease);
  pb::TxnResponse response;
  return link_->Call(&pb::KV::Stub::Txn, request, response);
}

absl::StatusOr<Etcd::Swapped> Etcd::Swap(std::span<const Entry> entries, const std::string& guard) {
  Swapped swapped;
  while (!entries.empty()) {
    const std::span<const Entry> some = entries.first(std::min(entries.size(), kMostInTransaction));
    entries = entries.subspan(some.size());
    pb::TxnRequest request;
    Expect(request, prefix_ + guard, pb::Compare::GREATER, 0);
    for (const Entry& entry : some) {
      pb::TxnRequest& one = *request.add_success()->mutable_txn();
      Expect(one, prefix_ + entry.key, pb::Compare::EQUAL, entry.revision);
      if (entry.value) {
        AddPut(one, prefix_ + entry.key, *entry.value);
      } else {
        one.add_success()->mutable_delete_range()->set_key(prefix_ + entry.key);
      }
    }
    pb::TxnResponse response;
    NEARFIELD_TRY(link_->Call(&pb::KV::Stub::Txn, request, response));
    if (!response.succeeded()) return absl::UnavailableError("etcd no longer lists this node");
    for (const pb::ResponseOp& one : response.responses()) {
      if (one.txn().succeeded()) swapped = {swapped.count + 1, response.header().revision()};
    }
  }
  return swapped;
}

absl::StatusOr<int64_t> Etcd::ReadAll(std::vector<Entry>& entries) {
  pb::RangeRequest request;
  request.set_key(prefix_);
  request.set_range_end(EndOf(prefix_));
  request.set_limit(kMostInPage);
  while (true) {
    pb::RangeResponse page;
    NEARFIELD_TRY(link_->Call(&pb::KV::Stub::Range, request, page));
    if (request.revision() == 0) request.set_revision(page.header().revision());
    for (const pb::KeyValue& pair : page.kvs()) {
      entries.push_back({pair.key().substr(prefix_.size()), pair.value(), pair.mod_revision()});
    }
    if (!page.more() || page.kvs().empty()) return request.revision();
    request.set_key(page.kvs().rbegin()->key() + '\0');
  }
}

// A watch is never resumed: its revision may have been compacted, or be of an etcd that has since
// been restored or replaced.
absl::Status Etcd::Follow(const Follower& follower) {
  std::vector<Entry> all;
  const absl::StatusOr<int64_t> revision = ReadAll(all);
  NEARFIELD_TRY(revision.status());
  follower(std::exchange(all, {}), /*afresh=*/true);

  pb::WatchRequest request;
  request.mutable_create()->set_key(prefix_);
  request.mutable_create()->set_range_end(EndOf(prefix_));
  request.mutable_create()->set_start_revision(*revision + 1);
  return link_->Call(absl::InfiniteDuration(), [&](const Channel& channel, Context& context) {
    pb::Watch::Stub stub(channel);
    const auto stream = stub.Watch(&context);
    stream->Write(request);
    pb::WatchResponse response;
    while (stream->Read(&response) && !response.canceled()) {
      std::vector<Entry> entries;
      for (const pb::WatchResponse::Event& event : response.events()) {
        const bool deleted = event.type() == pb::WatchResponse::Event::DELETE;
        entries.push_back({event.kv().key().substr(prefix_.size()),
                           deleted ? std::nullopt : std::optional(event.kv().value()),
                           event.kv().mod_revision()});
      }
      follower(entries, /*afresh=*/false);
    }
    if (response.canceled()) context.TryCancel();
    grpc::Status status = stream->Finish();
    if (!response.canceled() && !status.ok()) return status;
    return grpc::Status(grpc::ABORTED, response.compact_revision() != 0
                                           ? "the watch fell behind a compaction"
                                           : "the watch ended: " + response.cancel_reason());
  });
}

void Etcd::StopFollowing() { link_->StopWatching(); }

}  // namespace nearfield::server
