// Runs the per-element kernel bodies on the GPU. host_executor.h has the CPU's counterpart.
#include <cuda_runtime.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "arrange/price.h"
#include "cuda.h"
#include "raster/raster_elements.h"
#include "raster/windows.h"

namespace collage::cuda {
namespace {

constexpr uint64_t kKeptScratchBytes = uint64_t(256) << 20;
constexpr size_t kMostGridRows = 65535;
constexpr unsigned kLargeBlock = 128;
constexpr unsigned kSmallBlock = 32;
constexpr unsigned kTileBlock = 256;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw Error(std::string("CUDA: ") + cudaGetErrorString(status));
}

// Makes a GPU the thread's current one, and gives the caller's back at the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device) {
    check(cudaGetDevice(&callers_device_));
    check(cudaSetDevice(device));
  }

  DeviceScope(const DeviceScope&) = delete;

  ~DeviceScope() { cudaSetDevice(callers_device_); }

 private:
  int callers_device_ = 0;
};

// Where the kernels' scratch memory comes from. The default pool hands its memory back at each synchronisation, so
// every step would allocate anew, and its settings belong to the host program.
cudaMemPool_t scratch_pool(int device) {
  static std::mutex lock;
  static std::map<int, cudaMemPool_t> pools;
  const std::lock_guard<std::mutex> guard(lock);
  if (const auto found = pools.find(device); found != pools.end()) return found->second;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool;
  check(cudaMemPoolCreate(&pool, &properties));
  uint64_t kept_bytes = kKeptScratchBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  return pools[device] = pool;
}

template <class Body>
__global__ void for_each_kernel(size_t groups, size_t count, Body body) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  for (size_t group = blockIdx.y; group < groups; group += gridDim.y) body(group, i);
}

struct DeviceBlock {
  // Marked for the host too, as the bodies that call it are. Only the device ever runs it.
  template <class Step>
  HOST_DEVICE void each([[maybe_unused]] int count, [[maybe_unused]] const Step& step) const {
#ifdef __CUDA_ARCH__
    for (int i = threadIdx.x; i < count; i += blockDim.x) step(i);
    __syncthreads();
#endif
  }
};

template <class Body>
__global__ void __launch_bounds__(kTileBlock) for_each_tile_kernel(size_t groups, Body body) {
  __shared__ typename Body::Shared shared;
  for (size_t group = blockIdx.y; group < groups; group += gridDim.y) body(group, blockIdx.x, DeviceBlock{}, shared);
}

class Executor {
 public:
  Executor(int device, Stream stream)
      : scope_(device), pool_(scratch_pool(device)), stream_(reinterpret_cast<cudaStream_t>(stream)) {}

  Executor(const Executor&) = delete;

  ~Executor() {
    for (void* block : blocks_) cudaFreeAsync(block, stream_);
  }

  template <class T>
  T* allocate(size_t count) {
    blocks_.push_back(nullptr);
    check(cudaMallocFromPoolAsync(&blocks_.back(), greater(count, size_t(1)) * sizeof(T), pool_, stream_));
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
    const unsigned block = count > kLargeBlock ? kLargeBlock : kSmallBlock;
    const dim3 grid(unsigned((count + block - 1) / block), unsigned(lesser(groups, kMostGridRows)));
    for_each_kernel<<<grid, block, 0, stream_>>>(groups, count, body);
    check(cudaGetLastError());
  }

  // One block of threads for each tile of each group.
  template <class Body>
  void for_each_tile(size_t groups, size_t tiles, const Body& body) {
    if (groups == 0 || tiles == 0) return;
    const dim3 grid(unsigned(tiles), unsigned(lesser(groups, kMostGridRows)));
    for_each_tile_kernel<<<grid, kTileBlock, 0, stream_>>>(groups, body);
    check(cudaGetLastError());
  }

 private:
  DeviceScope scope_;
  cudaMemPool_t pool_;
  cudaStream_t stream_;
  std::vector<void*> blocks_;
};

}  // namespace

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

int device_of(uintptr_t address) {
  cudaPointerAttributes where;
  check(cudaPointerGetAttributes(&where, reinterpret_cast<const void*>(address)));
  if (where.type == cudaMemoryTypeUnregistered) throw Error("CUDA: a buffer is not in device memory");
  return where.device;
}

void synchronize(int device) {
  const DeviceScope scope(device);
  check(cudaDeviceSynchronize());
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
  Executor executor(device_of(reinterpret_cast<uintptr_t>(memory)), stream);
  run(job, executor);
}

template void launch(const RasterJob&, const void*, Stream);
template void launch(const WindowJob<uint8_t>&, const void*, Stream);
template void launch(const WindowJob<float>&, const void*, Stream);
template void launch(const PriceJob&, const void*, Stream);

}  // namespace collage::cuda
