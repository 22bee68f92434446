// Get, StreamGet and Scan.

#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "nearfield/v1/reads.pb.h"
#include "server/calls/calls.h"
#include "server/calls/read_reply.h"
#include "server/calls/table_chunks.h"
#include "server/columns/row_order.h"
#include "server/limits/checks.h"
#include "server/wire/decode.h"
#include "server/wire/encode.h"

namespace nearfield::server {
namespace {

template <typename Request>
absl::StatusOr<Columns> ColumnsOf(const Request& request, const World& world) {
  if (!request.has_columns()) return Columns::With(Column::kSent, world.settings().all_fields());
  absl::StatusOr<Columns> columns = DecodeColumns(request.columns(), world);
  if (columns.ok() && columns->of_segment())
    return Invalid("only a segment has a fraction and a touch");
  if (!columns.ok() || !columns->measures()) return columns;
  return Invalid("distance and offset are measured from a center, which this call does not have");
}

class GetReply : public ReadReply {
 public:
  GetReply(WorldUse use, std::unique_ptr<const v1::GetRequest> request, IdColumn ids,
           const Columns& columns, bool unary)
      : ReadReply(std::move(use), *request),
        request_(std::move(request)),
        ids_(std::move(ids)),
        columns_(columns),
        unary_(unary) {}

  absl::StatusOr<Progress> Read(WorkBudget& budget) override {
    constexpr size_t kGetCost = 200;
    const size_t enough = unary_ ? 2 * kMostInUnary : kEnoughInChunk;
    const auto full = [&] { return found_.Bytes() + missing_.size() * sizeof(uint32_t) >= enough; };
    // The past passes the gate itself.
    for (const auto entered = past() ? std::shared_lock<Gate>() : reading().Enter();
         next_ < ids_.size() && !full(); ++next_) {
      if (budget.spent()) return Progress::kWorking;
      budget.Spend(kGetCost);
      bool is_there = false;
      NEARFIELD_ASSIGN(is_there, Get(ids_[next_], columns_, budget, found_));
      if (!is_there) missing_.push_back(next_);
    }
    Begin(response_);
    EntityEncoder(*world()).Encode(found_, {0, found_.size()}, *response_.mutable_entities());
    EncodeColumn(missing_, {0, missing_.size()}, *response_.mutable_missing());
    found_.Truncate(0);
    missing_.clear();
    if (unary_ && (next_ < ids_.size() || response_.ByteSizeLong() > kMostInUnary)) {
      return TooLargeForUnary("StreamGet");
    }
    return next_ < ids_.size() ? Progress::kMessage : Progress::kLastMessage;
  }

  Message& message() override { return response_; }

 private:
  const std::unique_ptr<const v1::GetRequest> request_;
  const IdColumn ids_;
  const Columns columns_;
  const bool unary_;
  size_t next_ = 0;
  EntityTable found_;
  Buffer<uint32_t> missing_;
  v1::GetResponse response_;
};

class ScanReply : public ReadReply {
 public:
  ScanReply(WorldUse use, const v1::ScanRequest& request, Filter filter, const Columns& columns,
            bool sorted, MemoryQuota& memory)
      : ReadReply(std::move(use), request, 1, request.follow()),
        follows_(request.follow()),
        past_charge_(memory),
        owner_name_(request.owner()),
        filter_(std::move(filter)),
        columns_(columns),
        sorted_(sorted) {}

  absl::StatusOr<Progress> Read(WorkBudget& budget) override {
    if (!snapshot_) {
      // Only now, since the writer may have joined while this waited for its tick.
      if (!owner_name_.empty()) NEARFIELD_ASSIGN(owner_, world()->OwnerNamed(owner_name_));
      if (past()) {
        NEARFIELD_TRY(past_charge_.Resize(BytesToFreeze({Needs()})));
      } else if (!room_) {
        NEARFIELD_ASSIGN(room_, world()->memory().RoomForScan(Needs()));
      }
      NEARFIELD_ASSIGN(snapshot_, Freeze({Needs()}, budget));
      if (!snapshot_) return Progress::kWorking;
      ChooseRows();
    }
    Begin(response_);
    response_.set_total_entities(chunks_->rows().size());
    chunks_->EncodeNext(*response_.mutable_entities());
    if (!chunks_->done()) return Progress::kMessage;
    if (!follows_) return Progress::kLastMessage;
    chunks_.reset();
    snapshot_.reset();
    room_.reset();
    EndTick();
    return Progress::kMessage;
  }

  Message& message() override { return response_; }

 private:
  Columns Needs() const {
    Columns needed = columns_;
    AddTested(filter_, needed);
    needed.owner |= owner_.has_value();
    return needed;
  }

  void ChooseRows() {
    const EntityTable& table = snapshot_->table();
    Buffer<Row> rows(table.size());
    // A tick is in order already. To put a live world's copy in order would take a second copy.
    if (sorted_ && (past() || !reading().tick())) {
      OrderById(table.ids, rows);
    } else {
      std::iota(rows.begin(), rows.end(), 0);
    }
    std::erase_if(rows, [&](Row row) {
      return !table.Passes(filter_, row) || (owner_ && table[kOwner][row] != *owner_);
    });
    chunks_.emplace(*world(), table, std::move(rows), columns_);
  }

  const bool follows_;
  Charge past_charge_;
  const std::string owner_name_;
  std::optional<Owner> owner_;
  const Filter filter_;
  const Columns columns_;
  const bool sorted_;
  std::shared_ptr<const void> room_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<TableChunks> chunks_;
  v1::ScanResponse response_;
};

ReplyOr OpenGet(const Context& context, Parse parse, bool unary) {
  auto request = std::make_unique<v1::GetRequest>();
  NEARFIELD_TRY(parse(*request));
  absl::StatusOr<WorldUse> use = context.host.Use(request->world());
  NEARFIELD_TRY(use.status());
  return ReplyTo(*std::move(use), std::move(request), unary);
}

}  // namespace

ReplyOr ReplyTo(WorldUse use, std::unique_ptr<v1::GetRequest> request, bool unary) {
  const World& world = *use.world();
  const absl::StatusOr<Columns> columns = ColumnsOf(*request, world);
  NEARFIELD_TRY(columns.status());
  IdColumn ids = DecodeIds(*request);
  NEARFIELD_TRY(CheckIds(ids, world.name(), world.settings().id_type));
  return std::make_unique<GetReply>(std::move(use), std::move(request), std::move(ids), *columns,
                                    unary);
}

ReplyOr OpenGet(const Context& context, Parse parse) { return OpenGet(context, parse, true); }
ReplyOr OpenStreamGet(const Context& context, Parse parse) {
  return OpenGet(context, parse, false);
}

ReplyOr OpenScan(const Context& context, Parse parse) {
  v1::ScanRequest request;
  NEARFIELD_TRY(parse(request));
  absl::StatusOr<WorldUse> use = context.host.Use(request.world());
  NEARFIELD_TRY(use.status());
  const absl::StatusOr<Columns> columns = ColumnsOf(request, *use->world());
  NEARFIELD_TRY(columns.status());
  const absl::StatusOr<Order> order = DecodeOrder(request.order(), std::nullopt, *use->world());
  NEARFIELD_TRY(order.status());
  if (*order == Order::kDistance) return Invalid("a scan has no center to order by distance from");
  absl::StatusOr<Filter> filter = DecodeFilter(request.filter(), request.where(), *use->world());
  NEARFIELD_TRY(filter.status());
  if (!request.owner().empty()) NEARFIELD_TRY(CheckName("writer", request.owner()));
  if (request.follow() && request.has_at())
    return Invalid("a scan that follows the ticks cannot be of a moment too");
  return std::make_unique<ScanReply>(*std::move(use), request, *std::move(filter), *columns,
                                     *order == Order::kId, context.memory.answers());
}

}  // namespace nearfield::server
