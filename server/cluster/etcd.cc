#include "server/cluster/etcd.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "etcd.grpc.pb.h"
#include "grpcpp/security/credentials.h"
#include "server/cluster/etcd_link.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

namespace pb = etcdserverpb;

using Channel = EtcdLink::Channel;
using Context = EtcdLink::Context;

// By default etcd allows a transaction 128 operations, counting those of one nested in it.
constexpr size_t kMostInTransaction = 100;
constexpr int64_t kMostInPage = 10'000;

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

absl::StatusOr<std::unique_ptr<Etcd>> Etcd::Open(EtcdOptions options, absl::Duration patience) {
  grpc::SslCredentialsOptions tls;
  NEARFIELD_TRY(ReadPem("--etcd-ca", options.ca, tls.pem_root_certs));
  NEARFIELD_TRY(ReadPem("--etcd-cert", options.cert, tls.pem_cert_chain));
  NEARFIELD_TRY(ReadPem("--etcd-key", options.key, tls.pem_private_key));
  const auto credentials =
      options.ca.empty() ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(tls);
  std::string prefix = options.prefix.ends_with('/') ? options.prefix : options.prefix + '/';
  auto link = std::make_unique<EtcdLink>(std::move(options), credentials);
  return std::unique_ptr<Etcd>(new Etcd(std::move(prefix), std::move(link), patience));
}

Etcd::Etcd(std::string prefix, std::unique_ptr<EtcdLink> link, absl::Duration patience)
    : prefix_(std::move(prefix)),
      link_(std::move(link)),
      patience_(std::min(patience, EtcdLink::kPatience)) {}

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
  NEARFIELD_TRY(link_->CallOne(patience_, renew));
  return Granted{lease, absl::Seconds(std::max<int64_t>(response.ttl(), 0))};
}

absl::Status Etcd::Revoke(uint64_t lease) {
  pb::LeaseRequest request;
  request.set_id(lease);
  pb::LeaseResponse response;
  return link_->Call(&pb::Lease::Stub::LeaseRevoke, request, response);
}

absl::StatusOr<Etcd::Found> Etcd::Get(const std::string& key) {
  pb::RangeRequest request;
  request.set_key(prefix_ + key);
  pb::RangeResponse response;
  NEARFIELD_TRY(link_->CallOne(patience_, [&](const Channel& channel, Context& context) {
    return pb::KV::Stub(channel).Range(&context, request, &response);
  }));
  Found found = {.entry = {key}, .term = response.header().raft_term()};
  for (const pb::KeyValue& pair : response.kvs()) {
    found.entry = {key, pair.value(), pair.mod_revision()};
    found.lease = pair.lease();
  }
  return found;
}

absl::Status Etcd::Put(const std::string& key, const std::string& value, uint64_t lease) {
  pb::TxnRequest request;
  AddPut(request, prefix_ + key, value).set_lease(lease);
  pb::TxnResponse response;
  return link_->Call(&pb::KV::Stub::Txn, request, response);
}

absl::Status Etcd::SetValue(const std::string& key, const std::string& value) {
  pb::TxnRequest request;
  AddPut(request, prefix_ + key, value).set_ignore_lease(true);
  pb::TxnResponse response;
  return link_->Call(&pb::KV::Stub::Txn, request, response);
}

absl::Status Etcd::SetLease(const std::string& key, uint64_t from, uint64_t to) {
  pb::TxnRequest request;
  pb::Compare& compare = *request.add_compare();
  compare.set_key(prefix_ + key);
  compare.set_target(pb::Compare::LEASE);
  compare.set_lease(from);
  pb::PutRequest& put = AddPut(request, prefix_ + key, "");
  put.set_ignore_value(true);
  put.set_lease(to);
  pb::TxnResponse response;
  NEARFIELD_TRY(link_->Call(&pb::KV::Stub::Txn, request, response));
  return response.succeeded() ? absl::OkStatus()
                              : absl::UnavailableError("etcd has another lease for this node");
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
  return link_->Watch([&](const Channel& channel, Context& context) {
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
