// Threads that live for one stage of one call: nothing spins between calls, and a fork finds none.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "common.h"

namespace collage {

// Runs parallel loops, one at a time, on the caller's thread and on helpers that it keeps from one loop to the next.
// Many loops take a quarter of a millisecond, and starting and joining a thread would take a third of that.
class Crew {
 public:
  explicit Crew(int threads) : threads_(threads) {}
  ~Crew() { dismiss(); }

  // Calls `body` once for each index, and rethrows its first exception. `body` must not use the crew.
  template <class Body>
  void for_each(size_t count, const Body& body) {
    if (threads_ > 1 && count > 1) return share_out(count, body);
    for (size_t index = 0; index < count; ++index) body(index);
  }

  // Ends the helpers. Later loops run on the caller's thread alone.
  void dismiss();

 private:
  void share_out(size_t count, const std::function<void(size_t)>& body);
  void hire(size_t wanted);
  void help();
  void work();
  template <class Condition>
  void wait_until(const Condition& holds);
  void wake_sleepers();

  int threads_;
  std::vector<std::thread> helpers_;
  std::atomic<bool> is_dismissed_{false};
  std::mutex mutex_;
  std::condition_variable changed_;

  // The loop that is being run. It stays as it is while `open_loop_` names it, and while any helper is inside it.
  const std::function<void(size_t)>* body_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_index_{0};
  std::exception_ptr failure_;

  uint64_t loops_run_ = 0;
  std::atomic<uint64_t> open_loop_{0};  // its number, or 0 between loops
  std::atomic<int> helpers_inside_{0};
};

}  // namespace collage
