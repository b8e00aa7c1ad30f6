// A stand-in for libcuda.so.1, with the calls that pycuda makes for us. "Device" memory is host memory, and a stream
// does its work at once. As in the real driver, most calls fail on a thread that has no current context.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kInvalidContext = 201 };
enum { kAlignment = 256, kMostBlocks = 1 << 16, kComputeCapabilityMajor = 75, kComputeCapabilityMinor = 76 };

// The tests read and set these.
long mock_live_bytes;
long mock_memory_limit = 4L << 30;
long mock_context_releases;
long mock_compute_capability = 90;

static int primary_context;
static __thread int pushed_contexts;

static struct {
  char* start;
  size_t size;
} blocks[kMostBlocks];
static int block_count;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

// Whether these bytes lie inside one allocated block.
int mock_is_allocated(const char* start, size_t size) {
  int found = 0;
  pthread_mutex_lock(&blocks_lock);
  for (int i = 0; i < block_count && !found; ++i)
    found = start >= blocks[i].start && start + size <= blocks[i].start + blocks[i].size;
  pthread_mutex_unlock(&blocks_lock);
  return found;
}

int cuInit(unsigned flags) { return kSuccess; }

int cuDriverGetVersion(int* version) {
  *version = 13000;
  return kSuccess;
}

int cuGetErrorString(int error, const char** text) {
  *text = error == kInvalidContext ? "invalid device context"
          : error == kOutOfMemory  ? "out of memory"
          : error == kInvalidValue ? "invalid value"
                                   : "the stand-in driver lacks this call";
  return kSuccess;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return kSuccess;
}

int cuDeviceGetName(char* name, int length, int device) {
  strncpy(name, "Mock GPU", length);
  return kSuccess;
}

int cuDeviceComputeCapability(int* major, int* minor, int device) {
  *major = mock_compute_capability / 10;
  *minor = mock_compute_capability % 10;
  return kSuccess;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute != kComputeCapabilityMajor && attribute != kComputeCapabilityMinor) return kInvalidValue;
  *value = attribute == kComputeCapabilityMajor ? mock_compute_capability / 10 : mock_compute_capability % 10;
  return kSuccess;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = &primary_context;
  return kSuccess;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  ++mock_context_releases;
  return kSuccess;
}

int cuCtxDetach(void* context) {
  ++mock_context_releases;
  return kInvalidContext;
}

int cuCtxPushCurrent_v2(void* context) {
  ++pushed_contexts;
  return kSuccess;
}

int cuCtxPopCurrent_v2(void** context) {
  if (!pushed_contexts) return kInvalidContext;
  --pushed_contexts;
  *context = &primary_context;
  return kSuccess;
}

int cuCtxGetCurrent(void** context) {
  *context = pushed_contexts ? &primary_context : NULL;
  return kSuccess;
}

int cuStreamCreate(void** stream, unsigned flags) {
  if (!pushed_contexts) return kInvalidContext;
  *stream = malloc(1);
  return kSuccess;
}

int cuStreamDestroy_v2(void* stream) {
  free(stream);
  return kSuccess;
}

int cuStreamSynchronize(void* stream) { return pushed_contexts ? kSuccess : kInvalidContext; }

int cuMemAlloc_v2(void** address, size_t size) {
  if (!pushed_contexts) return kInvalidContext;
  if (size == 0) return kInvalidValue;
  int status = kOutOfMemory;
  pthread_mutex_lock(&blocks_lock);
  if (block_count < kMostBlocks && mock_live_bytes + (long)size <= mock_memory_limit &&
      posix_memalign(address, kAlignment, size) == 0) {
    blocks[block_count].start = *address;
    blocks[block_count].size = size;
    ++block_count;
    mock_live_bytes += size;
    status = kSuccess;
  }
  pthread_mutex_unlock(&blocks_lock);
  return status;
}

int cuMemFree_v2(void* address) {
  if (!pushed_contexts) return kInvalidContext;
  int status = kInvalidValue;
  pthread_mutex_lock(&blocks_lock);
  for (int i = 0; i < block_count && status != kSuccess; ++i) {
    if (blocks[i].start != address) continue;
    mock_live_bytes -= blocks[i].size;
    blocks[i] = blocks[--block_count];
    free(address);
    status = kSuccess;
  }
  pthread_mutex_unlock(&blocks_lock);
  return status;
}

static int copy(void* to, const void* from, size_t size, const void* on_device) {
  if (!pushed_contexts) return kInvalidContext;
  if (!mock_is_allocated(on_device, size)) return kInvalidValue;
  memcpy(to, from, size);
  return kSuccess;
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t size, void* stream) { return copy(to, from, size, to); }

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, void* stream) { return copy(to, from, size, from); }
