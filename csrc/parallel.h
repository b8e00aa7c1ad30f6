// Threads that live for one call: nothing spins between calls, and a fork finds none.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "common.h"

namespace collage {

template <class Body>
void parallel_for(size_t count, int threads, const Body& body) {
  std::atomic<size_t> next{0};
  std::exception_ptr failure;
  std::once_flag first_failure;
  const auto work = [&] {
    try {
      for (size_t index; (index = next++) < count;) body(index);
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < lesser(count, size_t(threads))) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // The process is at its limit of threads; those that started share the work.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace collage
