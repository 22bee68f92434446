// What the server counts, and the HTTP endpoint from which Prometheus reads it.
//
//   Metrics metrics({"Query", "Scan"});
//   metrics.Gauge("nearfield_worlds", "Open worlds.", [&] { return worlds.size(); });
//   absl::StatusOr<int> port = metrics.Serve("127.0.0.1:9420");
//   metrics.Of("Query").OnReceived(bytes);
//
// Every label's values come from a fixed list, never from a caller. Thread-safe once it serves.

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace prometheus {
class Counter;
class Exposer;
class Gauge;
class Histogram;
class Registry;
template <typename T>
class Family;
}  // namespace prometheus

namespace nearfield::server {

// Of all the calls of one method.
class CallMetrics {
 public:
  CallMetrics(prometheus::Registry& registry, const std::string& name);

  void OnBegin() const;
  void OnReceived(size_t bytes) const;
  void OnSent(size_t bytes) const;
  void OnEnd(absl::StatusCode code) const;
  // Of a call, or of one batch of a stream.
  void ObserveDuration(absl::Duration duration) const;

 private:
  const std::string name_;
  prometheus::Family<prometheus::Counter>& ended_;
  prometheus::Counter& ended_ok_;
  prometheus::Gauge& open_;
  prometheus::Counter& received_bytes_;
  prometheus::Counter& sent_bytes_;
  prometheus::Histogram& duration_;
};

class Metrics {
 public:
  explicit Metrics(const std::vector<std::string>& methods);
  ~Metrics();

  // Adds a gauge that is read at each scrape, on the endpoint's thread. Call it before Serve.
  void Gauge(std::string name, std::string help, std::function<double()> read);
  // The same, for a figure that only rises.
  void Counter(std::string name, std::string help, std::function<double()> read);

  // Serves /metrics at HOST:PORT until StopServing, and returns the port.
  absl::StatusOr<int> Serve(const std::string& address);
  void StopServing();

  const CallMetrics& Of(std::string_view method) const { return calls_.find(method)->second; }

  void CountUpdates(size_t rows) const;
  void CountQueries(size_t queries) const;
  void ObserveViewLag(absl::Duration lag) const;

  // Counts a RESOURCE_EXHAUSTED under the flag that its message names.
  void CountRefusal(std::string_view message) const;

 private:
  class Sampled;

  const std::shared_ptr<prometheus::Registry> registry_;
  const std::shared_ptr<Sampled> sampled_;
  std::map<std::string, CallMetrics, std::less<>> calls_;
  std::map<std::string, prometheus::Counter*> refusals_;  // By flag.
  prometheus::Counter& other_refusals_;
  prometheus::Counter& updates_;
  prometheus::Counter& queries_;
  prometheus::Histogram& view_lag_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace nearfield::server
