// The views that the caller wants, and how much of that the server has been told and has accepted.
// From it a new connection can be told everything again.
//
//   status = ledger.Put(id, view);
//   while (ledger.FillRequest(request)) Send(request);
//   ledger.Settle(round);
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/src/views/round_requests.h"
#include "client/cpp/src/views/wire_round.h"
#include "nearfield/client.h"
#include "nearfield/v1/views.pb.h"
#include "nearfield/views.h"

namespace nearfield::internal {

class ViewLedger {
 public:
  // The server holds back, and so merges, what a caller this many rounds behind has not been sent.
  static constexpr uint32_t kMaxUnreadRounds = 8;

  explicit ViewLedger(const ServerLimits& limits) { Refit(limits); }

  // Keeps to these limits from now on, and says whether it has made a request that passes them.
  bool Refit(const ServerLimits& limits);

  absl::Status Put(ViewId id, const View& view);
  void Drop(ViewId id);
  RoundRequests& rounds() { return rounds_; }

  // Adds what is due to the stream's next request, which must then be sent. Returns false if
  // nothing is, which is never so of the first.
  bool FillRequest(v1::StreamViewsRequest& request);

  // Counts the round as read, notes its verdicts, strikes from it what concerns dropped views, and
  // adds the gaps that a lost stream has left.
  void Settle(WireRound& round);

  // Makes everything due again, for a new stream.
  void Restart();

 private:
  static constexpr uint64_t kUnsent = std::numeric_limits<uint64_t>::max();

  // Of a request's puts and drops.
  struct Load {
    size_t views = 0;
    size_t bytes = 0;
  };

  struct Version {
    View view;
    // The number of the request that carried it.
    uint64_t request = kUnsent;
  };

  struct Entry {
    // What stands if the later versions are refused.
    std::optional<View> accepted;
    std::vector<Version> later;
    // Rounds from before this request speak of an earlier view with the same id.
    uint64_t first_request = kUnsent;
  };

  // Null unless the round speaks of the view that has this id now.
  Entry* Current(ViewId id, const WireRound& round);
  void SettleVerdicts(const WireRound& round);
  void SettleGaps(WireRound& round);

  // What one request may hold, and the most that any has held that could be split.
  Load room_;
  Load most_;
  std::unordered_map<ViewId, Entry> entries_;
  std::set<ViewId> puts_due_;
  std::vector<ViewId> drops_due_;
  uint64_t requests_sent_ = 0;
  uint64_t requests_settled_ = 0;
  uint64_t rounds_read_ = 0;
  uint64_t rounds_reported_ = 0;
  RoundRequests rounds_;
  // The trigger zones that a lost stream had synced, and this one has not yet.
  std::set<ViewId> interrupted_zones_;
};

}  // namespace nearfield::internal
