// Runs the per-element kernel bodies on the GPU. host_executor.h has the CPU's counterpart.
#include <cuda_runtime.h>

#include <string>

#include "arrange/autocrop.h"
#include "cuda.h"
#include "raster/raster_elements.h"
#include "raster/windows.h"

namespace collage::cuda {
namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw Error(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <class Body>
__global__ void for_each_kernel(size_t groups, size_t count, Body body) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  for (size_t group = blockIdx.y; group < groups; group += gridDim.y) body(group, i);
}

class Executor {
 public:
  Executor(const void* memory, Stream stream) : stream_(reinterpret_cast<cudaStream_t>(stream)) {
    cudaPointerAttributes where;
    check(cudaPointerGetAttributes(&where, memory));
    if (where.type == cudaMemoryTypeUnregistered) throw Error("CUDA: a buffer is not in device memory");
    check(cudaGetDevice(&callers_device_));
    check(cudaSetDevice(where.device));
    // By default the pool hands its memory back at each synchronisation, and every step would allocate anew.
    cudaMemPool_t pool;
    uint64_t keep = uint64_t(256) << 20;
    check(cudaDeviceGetDefaultMemPool(&pool, where.device));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  }

  Executor(const Executor&) = delete;

  ~Executor() {
    for (void* block : blocks_) cudaFreeAsync(block, stream_);
    cudaSetDevice(callers_device_);
  }

  template <class T>
  T* allocate(size_t count) {
    blocks_.push_back(nullptr);
    check(cudaMallocAsync(&blocks_.back(), greater(count, size_t(1)) * sizeof(T), stream_));
    return static_cast<T*>(blocks_.back());
  }

  // `values` may be freed on return: a copy from pageable memory is staged before the call ends.
  template <class T>
  const T* upload(const T* values, size_t count) {
    T* copy = allocate<T>(count);
    check(cudaMemcpyAsync(copy, values, count * sizeof(T), cudaMemcpyHostToDevice, stream_));
    return copy;
  }

  template <class T>
  void download(T* out, const T* values, size_t count) {
    check(cudaMemcpyAsync(out, values, count * sizeof(T), cudaMemcpyDeviceToHost, stream_));
    check(cudaStreamSynchronize(stream_));
  }

  template <class Body>
  void for_each(size_t groups, size_t count, const Body& body) {
    if (groups == 0 || count == 0) return;
    const unsigned block = count > 128 ? 128 : 32;
    const dim3 grid(unsigned((count + block - 1) / block), unsigned(lesser(groups, size_t(65535))));
    for_each_kernel<<<grid, block, 0, stream_>>>(groups, count, body);
    check(cudaGetLastError());
  }

 private:
  cudaStream_t stream_;
  int callers_device_ = 0;
  std::vector<void*> blocks_;
};

}  // namespace

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

void wait_for(Stream producer, Stream consumer) {
  cudaEvent_t done;
  check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  cudaError_t status = cudaEventRecord(done, reinterpret_cast<cudaStream_t>(producer));
  if (status == cudaSuccess) status = cudaStreamWaitEvent(reinterpret_cast<cudaStream_t>(consumer), done);
  cudaEventDestroy(done);
  check(status);
}

template <class Job>
void launch(const Job& job, const void* memory, Stream stream) {
  Executor executor(memory, stream);
  run(job, executor);
}

template void launch(const RasterJob&, const void*, Stream);
template void launch(const WindowJob<uint8_t>&, const void*, Stream);
template void launch(const WindowJob<float>&, const void*, Stream);
template void launch(const AutoCropJob&, const void*, Stream);

}  // namespace collage::cuda
