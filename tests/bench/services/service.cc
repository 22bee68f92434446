#include "tests/bench/services/service.h"

#include <sys/wait.h>

#include <stdexcept>

#include "absl/time/clock.h"

namespace nearfield::bench {

void AwaitOutput(const test::ChildProcess& process, const std::string& text) {
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (process.out().find(text) == std::string::npos) {
    siginfo_t ended{};
    waitid(P_PID, process.pid(), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0 || absl::Now() > deadline) {
      throw std::runtime_error("a peer did not start; --systems leaves it out. It said:\n" +
                               process.out() + process.err());
    }
    absl::SleepFor(absl::Milliseconds(2));
  }
}

}  // namespace nearfield::bench
