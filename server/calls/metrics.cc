#include "server/calls/metrics.h"

#include <exception>
#include <utility>

#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "server/index/lock_waits.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

using prometheus::Labels;
using prometheus::Registry;

constexpr const char* kLimitFlags[] = {"max-answer-size",      "max-connections", "max-groups",
                                       "max-in-flight-memory", "max-memory",      "max-queries",
                                       "max-request-size",     "max-streams",     "max-tick-size",
                                       "max-view-memory",      "max-views",       "max-worlds",
                                       "max-writer-memory"};

// A registry gives back the family that it already has of a name.
auto& Counters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

prometheus::Histogram& Seconds(Registry& registry, const char* name, const char* help,
                               const Labels& labels) {
  const prometheus::Histogram::BucketBoundaries bounds = {
      1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10};
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add(labels, bounds);
}

prometheus::Counter& Refusals(Registry& registry, const char* limit) {
  return Counters(registry, "nearfield_refusals_total", "Calls and views refused, by limit.")
      .Add({{"limit", limit}});
}

}  // namespace

CallMetrics::CallMetrics(Registry& registry, const std::string& name)
    : name_(name),
      ended_(Counters(registry, "nearfield_calls_total", "Calls that have ended, by status.")),
      ended_ok_(ended_.Add({{"call", name}, {"code", "OK"}})),
      open_(prometheus::BuildGauge()
                .Name("nearfield_open_calls")
                .Help("Calls and streams under way.")
                .Register(registry)
                .Add({{"call", name}})),
      received_bytes_(Counters(registry, "nearfield_received_bytes_total", "Bytes of requests.")
                          .Add({{"call", name}})),
      sent_bytes_(Counters(registry, "nearfield_sent_bytes_total", "Bytes of answers.")
                      .Add({{"call", name}})),
      duration_(Seconds(registry, "nearfield_request_duration_seconds",
                        "How long a call took, or one batch of StreamUpdates.", {{"call", name}})) {
}

void CallMetrics::OnBegin() const { open_.Increment(); }
void CallMetrics::OnReceived(size_t bytes) const { received_bytes_.Increment(bytes); }
void CallMetrics::OnSent(size_t bytes) const { sent_bytes_.Increment(bytes); }

void CallMetrics::OnEnd(absl::StatusCode code) const {
  open_.Decrement();
  if (code == absl::StatusCode::kOk) return ended_ok_.Increment();
  ended_.Add({{"call", name_}, {"code", absl::StatusCodeToString(code)}}).Increment();
}

void CallMetrics::ObserveDuration(absl::Duration duration) const {
  duration_.Observe(absl::ToDoubleSeconds(duration));
}

// The figures that others keep.
class Metrics::Sampled final : public prometheus::Collectable {
 public:
  struct Source {
    std::string name;
    std::string help;
    std::function<double()> read;
    bool only_rises = false;
  };

  void Add(Source source) { sources_.push_back(std::move(source)); }

  std::vector<prometheus::MetricFamily> Collect() const override {
    Registry now;
    auto& waits = Counters(now, "nearfield_lock_waits_total", "Times a thread slept for a lock.");
    waits.Add({{"lock", "cell"}}).Increment(word_lock_waits);
    waits.Add({{"lock", "gate"}}).Increment(gate_waits);
    for (const auto& [name, help, read, only_rises] : sources_) {
      if (only_rises) {
        Counters(now, name.c_str(), help.c_str()).Add({}).Increment(read());
      } else {
        prometheus::BuildGauge().Name(name).Help(help).Register(now).Add({}).Set(read());
      }
    }
    return now.Collect();
  }

 private:
  std::vector<Source> sources_;
};

Metrics::Metrics(const std::vector<std::string>& methods)
    : registry_(std::make_shared<Registry>()),
      sampled_(std::make_shared<Sampled>()),
      other_refusals_(Refusals(*registry_, "other")),
      updates_(Counters(*registry_, "nearfield_updates_total",
                        "Rows of puts, removes and handovers taken in.")
                   .Add({})),
      queries_(Counters(*registry_, "nearfield_queries_total", "Queries taken in.").Add({})),
      view_lag_(Seconds(*registry_, "nearfield_view_lag_seconds",
                        "From when a round of views was due until it was worked out.", {})) {
  for (const std::string& method : methods) calls_.try_emplace(method, *registry_, method);
  for (const char* flag : kLimitFlags)
    refusals_[Text("--", flag, ")")] = &Refusals(*registry_, flag);
}

Metrics::~Metrics() = default;

void Metrics::Gauge(std::string name, std::string help, std::function<double()> read) {
  sampled_->Add({std::move(name), std::move(help), std::move(read)});
}

void Metrics::Counter(std::string name, std::string help, std::function<double()> read) {
  sampled_->Add({std::move(name), std::move(help), std::move(read), /*only_rises=*/true});
}

absl::StatusOr<int> Metrics::Serve(const std::string& address) {
  try {
    // A scraper that stalls holds one of the threads, and a stop, for this long at most.
    exposer_ = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", address, "num_threads", "2", "request_timeout_ms", "3000"});
  } catch (const std::exception&) {
    return absl::UnavailableError(Text("cannot serve metrics on ", address,
                                       "; check that the port is free and the address is an IPv4 "
                                       "one of this machine, or change --metrics"));
  }
  exposer_->RegisterCollectable(registry_);
  exposer_->RegisterCollectable(sampled_);
  return exposer_->GetListeningPorts().front();
}

void Metrics::StopServing() { exposer_.reset(); }

void Metrics::CountUpdates(size_t rows) const { updates_.Increment(rows); }
void Metrics::CountQueries(size_t queries) const { queries_.Increment(queries); }

void Metrics::ObserveViewLag(absl::Duration lag) const {
  view_lag_.Observe(absl::ToDoubleSeconds(lag));
}

void Metrics::CountRefusal(std::string_view message) const {
  for (const auto& [flag, counter] : refusals_) {
    if (message.find(flag) != std::string_view::npos) return counter->Increment();
  }
  other_refusals_.Increment();
}

}  // namespace nearfield::server
