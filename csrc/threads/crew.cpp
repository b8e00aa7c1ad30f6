#include "threads/crew.h"

#include <chrono>
#include <system_error>
#include <utility>

namespace collage {
namespace {

// Longer than the pause between two of the agent's steps. Waking a thread that sleeps takes about a fifth of this.
constexpr std::chrono::microseconds kStayAwake{400};

}  // namespace

void Crew::dismiss() {
  threads_ = 1;
  is_dismissed_ = true;
  wake_sleepers();
  for (std::thread& helper : std::exchange(helpers_, {})) helper.join();
}

void Crew::share_out(size_t count, const std::function<void(size_t)>& body) {
  body_ = &body;
  count_ = count;
  next_index_ = 0;
  hire(lesser(count, size_t(threads_)) - 1);
  open_loop_ = ++loops_run_;
  wake_sleepers();

  work();
  // A helper that comes too late finds the loop closed, so nobody waits for one to start or to wake.
  open_loop_ = 0;
  wait_until([&] { return helpers_inside_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Crew::hire(size_t wanted) {
  try {
    while (helpers_.size() < wanted) helpers_.emplace_back(&Crew::help, this);
  } catch (const std::system_error&) {
    // The process is at its limit of threads; those that started share the work.
  }
}

void Crew::help() {
  uint64_t last_loop = 0;
  while (true) {
    uint64_t loop = 0;
    wait_until([&] {
      loop = open_loop_;
      return is_dismissed_ || loop > last_loop;
    });
    if (is_dismissed_) return;
    last_loop = loop;

    // It enters first and then looks again, since the loop may have closed in between.
    ++helpers_inside_;
    if (open_loop_ == loop) work();
    if (--helpers_inside_ == 0) wake_sleepers();
  }
}

void Crew::work() {
  try {
    for (size_t index; (index = next_index_++) < count_;) (*body_)(index);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

template <class Condition>
void Crew::wait_until(const Condition& holds) {
  const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
  while (std::chrono::steady_clock::now() < bedtime) {
    if (holds()) return;
    std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, holds);
}

void Crew::wake_sleepers() {
  // Under the lock, a thread cannot be between testing its condition and falling asleep.
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

}  // namespace collage
