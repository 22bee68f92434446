// Shows ThreadSanitizer the order that gRPC and Abseil impose. Debian builds neither for it, so it
// would take whatever they pass between threads for a race. A program that is linked with this
// calls these functions in place of the libraries' own, as do the libraries themselves.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpcpp/support/server_callback.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

// Calls the library's own version of the function that calls this.
template <typename Result = void, typename Unique, typename... Arguments>
[[gnu::noinline]] Result Original(Unique /*for_each_caller*/, Arguments... arguments) {
  static void* const original = [caller = __builtin_return_address(0)] {
    Dl_info info;
    dladdr(caller, &info);
    return dlsym(RTLD_NEXT, info.dli_sname);
  }();
  return reinterpret_cast<Result (*)(Arguments...)>(original)(arguments...);
}

grpc_event Completed(grpc_event event) {
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" const char* __tsan_default_options() {
  return "halt_on_error=1:ignore_noninstrumented_modules=1:report_thread_leaks=0";
}

// What came before an operation was started comes before its completion.

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* operations, size_t count,
                                      void* tag, void* reserved) {
  __tsan_release(tag);
  return Original<grpc_call_error>([] {}, call, operations, count, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline,
                                      void* reserved) {
  return Completed(Original<grpc_event>([] {}, queue, deadline, reserved));
}

grpc_event grpc_completion_queue_pluck(grpc_completion_queue* queue, void* tag,
                                       gpr_timespec deadline, void* reserved) {
  return Completed(Original<grpc_event>([] {}, queue, tag, deadline, reserved));
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

// The last of a call's reactions may be counted off inside the library.
void grpc::internal::ServerCallbackCall::ScheduleOnDone(bool inline_ondone) {
  __tsan_acquire(&callbacks_outstanding_);
  Original([] {}, this, inline_ondone);
}

// So may the cancellation that OnCancel waits for, after the handler has returned its reactor.
void grpc::internal::ServerCallbackCall::CallOnCancel(ServerReactor* reactor) {
  __tsan_acquire(&on_cancel_conditions_remaining_);
  Original([] {}, this, reactor);
}

// gRPC's locks are these too.

void absl::Mutex::Lock() {
  Original([] {}, this);
  __tsan_acquire(this);
}

void absl::Mutex::Unlock() {
  __tsan_release(this);
  Original([] {}, this);
}

void absl::CondVar::Wait(Mutex* mutex) {
  __tsan_release(mutex);
  Original([] {}, this, mutex);
  __tsan_acquire(mutex);
}

bool absl::Mutex::TryLock() {
  const bool locked = Original<bool>([] {}, this);
  if (locked) __tsan_acquire(this);
  return locked;
}

bool absl::CondVar::WaitWithDeadline(Mutex* mutex, Time deadline) {
  __tsan_release(mutex);
  const bool timed_out = Original<bool>([] {}, this, mutex, deadline);
  __tsan_acquire(mutex);
  return timed_out;
}
