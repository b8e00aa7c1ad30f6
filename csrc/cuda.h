// The GPU's entry points. Defined in cuda.cu, which is compiled only where nvcc is found.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace collage::cuda {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Stream = uintptr_t;

#ifdef COLLAGE_WITH_CUDA
constexpr bool kBuilt = true;

int device_count();
// The GPU that holds this address.
int device_of(uintptr_t address);
// Returns when all the work queued on a GPU is done, on whichever stream.
void synchronize(int device);
// Makes `consumer` wait for the work now queued on `producer`.
void wait_for(Stream producer, Stream consumer);
// Queues a job on the GPU that holds `memory`.
template <class Job>
void launch(const Job& job, const void* memory, Stream stream);
#else
constexpr bool kBuilt = false;

inline int device_count() {
  throw Error("this build has no CUDA kernels: reinstall collage-engine with nvcc on the PATH");
}
inline int device_of(uintptr_t) { return device_count(); }
inline void synchronize(int) { device_count(); }
inline void wait_for(Stream, Stream) { device_count(); }
template <class Job>
void launch(const Job&, const void*, Stream) {
  device_count();
}
#endif

}  // namespace collage::cuda
