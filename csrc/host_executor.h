// Runs per-element kernel bodies on the CPU. cuda.cu has the GPU's counterpart.
#pragma once

#include <algorithm>
#include <memory>

#include "threads/crew.h"

namespace collage {

template <class Body>
VECTORISED void run_group(const Body body, size_t group, size_t count) {
  for (size_t i = 0; i < count; ++i) body(group, i);
}

// Stands in for a GPU's block of threads.
struct HostBlock {
  template <class Step>
  void each(int count, const Step& step) const {
    for (int i = 0; i < count; ++i) step(i);
  }
};

class HostExecutor {
 public:
  explicit HostExecutor(int threads) : crew_(threads) {}

  template <class T>
  T* allocate(size_t count) {
    blocks_.push_back(std::unique_ptr<uint8_t[]>(new uint8_t[count * sizeof(T)]));
    return reinterpret_cast<T*>(blocks_.back().get());
  }

  template <class T>
  const T* upload(const T* values, size_t) {
    return values;
  }

  template <class T>
  void download(T* out, const T* values, size_t count) {
    std::copy_n(values, count, out);
  }

  template <class Body>
  void for_each(size_t groups, size_t count, const Body& body) {
    constexpr size_t kWorthAThread = 4096;
    Crew alone(1);
    Crew& crew = groups * count < kWorthAThread ? alone : crew_;
    crew.for_each(groups, [&](size_t group) { run_group(body, group, count); });
  }

  template <class Body>
  void for_each_tile(size_t groups, size_t tiles, const Body& body) {
    crew_.for_each(groups, [&](size_t group) {
      typename Body::Shared shared;
      for (unsigned tile = 0; tile < tiles; ++tile) body(group, tile, HostBlock{}, shared);
    });
  }

 private:
  Crew crew_;
  std::vector<std::unique_ptr<uint8_t[]>> blocks_;
};

}  // namespace collage
