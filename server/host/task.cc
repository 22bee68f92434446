#include "server/host/task.h"

#include "server/host/hosted_world.h"

namespace nearfield::server {

void Task::Wake() {
  if (wakes_++ == 0) hosted_->Run(MakeJob());
}

void Task::WakeLater() {
  if (wakes_++ == 0) hosted_->Submit(MakeJob());
}

Job Task::MakeJob() {
  return [self = shared_from_this()](WorkBudget& budget) {
    const uint64_t seen = self->wakes_;
    return self->Step(budget) && self->wakes_.fetch_sub(seen) == seen;
  };
}

}  // namespace nearfield::server
