// The assembler (see call.h) of a call with one request and one response.
//
//   StartCall(connection, Method("GetWorld"), options,
//             Unary<v1::GetWorldResponse, WorldInfo>(request, InfoOf));

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/decode.h"
#include "nearfield/call.h"

namespace nearfield::internal {

template <typename ResponseType, typename ValueType>
class Unary {
 public:
  using Response = ResponseType;
  using Value = ValueType;
  using Convert = std::function<Result<Value>(const Response&)>;
  using Explainer = absl::Status (*)(absl::Status);

  template <typename Request>
  Unary(Request request, Convert convert, Explainer explain = nullptr)
      : request_(std::make_unique<Request>(std::move(request))),
        convert_(std::move(convert)),
        explain_(explain) {}

  const Message* NextRequest() { return std::exchange(sent_, true) ? nullptr : request_.get(); }

  absl::Status Add(Response& response) {
    response_ = std::move(response);
    return absl::OkStatus();
  }

  absl::Status Explain(absl::Status error) const {
    return explain_ == nullptr ? error : explain_(std::move(error));
  }

  Result<Value> Finish() const {
    if (!response_.has_value()) return Malformed("it is missing");
    return convert_(*response_);
  }

 private:
  std::unique_ptr<Message> request_;
  Convert convert_;
  Explainer explain_;
  bool sent_ = false;
  std::optional<Response> response_;
};

}  // namespace nearfield::internal
