// Every array that enters the extension is checked here, so that no kernel has to.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "common.h"
#include "cuda.h"

namespace collage {

namespace py = pybind11;

// Where a call runs.
struct Launch {
  int threads = 1;
  cuda::Stream stream = 0;
  bool emulate_gpu = false;  // run the GPU's per-element bodies on the CPU
};

inline void require(bool condition, const char* name, const char* complaint) {
  if (!condition) throw std::invalid_argument(std::string(name) + " " + complaint);
}

constexpr py::ssize_t kAny = -1;
constexpr py::ssize_t kLongestAxis = (1 << 28) - 1;
constexpr double kLargestParameter = 1e9;

inline void require_shape(const py::ssize_t* shape, size_t dimensions, std::initializer_list<py::ssize_t> expected,
                          const char* name) {
  require(dimensions == expected.size(), name, "has the wrong number of dimensions");
  for (py::ssize_t size : expected) {
    require(*shape > 0 && *shape <= kLongestAxis && (size == kAny || size == *shape), name, "has the wrong shape");
    ++shape;
  }
}

// Small parameters. They are always on the host, and converted if need be.
template <class T>
using Table = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class Row, class T>
constexpr py::ssize_t kColumns = sizeof(Row) / sizeof(T);

template <class Row, class T>
const Row* rows_of(const Table<T>& table, std::initializer_list<py::ssize_t> shape, const char* name) {
  require_shape(table.shape(), table.ndim(), shape, name);
  bool finite = true;
  for (const T *value = table.data(), *end = value + table.size(); value < end; ++value)
    finite &= std::abs(double(*value)) <= kLargestParameter;
  require(finite, name, "holds a number that is not finite, or absurdly large");
  return reinterpret_cast<const Row*>(table.data());
}

// Pixels or maps, used in place: a NumPy array, or anything with __cuda_array_interface__.
class Buffer {
 public:
  Buffer(py::handle array, const char* name, const Launch& launch) : name_(name) {
    if (py::isinstance<py::array>(array)) {
      const auto host = py::reinterpret_borrow<py::array>(array);
      data_ = const_cast<void*>(host.data());
      writable_ = host.writeable();
      type_ = host.dtype();
      shape.assign(host.shape(), host.shape() + host.ndim());
      strides.assign(host.strides(), host.strides() + host.ndim());
      return;
    }
    const py::object found = py::getattr(array, "__cuda_array_interface__", py::none());
    require(!found.is_none(), name, "is neither a NumPy array nor a CUDA buffer");
    const py::dict interface = found;
    const auto entry = [&](const char* key) { return interface.attr("get")(key); };
    const auto [address, read_only] = entry("data").cast<std::pair<uintptr_t, bool>>();
    on_device = true;
    data_ = reinterpret_cast<void*>(address);
    writable_ = !read_only;
    type_ = py::dtype(entry("typestr").cast<std::string>());
    shape = entry("shape").cast<std::vector<py::ssize_t>>();
    strides = entry("strides").is_none() ? packed_strides() : entry("strides").cast<std::vector<py::ssize_t>>();
    require(strides.size() == shape.size(), name, "has the wrong number of strides");
    if (!entry("stream").is_none() && entry("stream").cast<cuda::Stream>() != launch.stream)
      cuda::wait_for(entry("stream").cast<cuda::Stream>(), launch.stream);
  }

  template <class T>
  bool holds() const {
    return type_.equal(py::dtype::of<T>());
  }

  // The last axis is packed; the others may have any stride.
  template <class T>
  const T* strided(std::initializer_list<py::ssize_t> expected, bool device) const {
    require(holds<T>(), name_, "has the wrong dtype");
    require_shape(shape.data(), shape.size(), expected, name_);
    require(on_device == device, name_, "is not on the same device as the other buffers");
    require(shape.back() == 1 || strides.back() == sizeof(T), name_, "has a strided last axis");
    uintptr_t bits = reinterpret_cast<uintptr_t>(data_);
    for (py::ssize_t stride : strides) bits |= uintptr_t(stride);
    require(bits % sizeof(T) == 0, name_, "is not aligned");
    return static_cast<const T*>(data_);
  }

  template <class T>
  const T* packed(std::initializer_list<py::ssize_t> expected, bool device) const {
    const T* values = strided<T>(expected, device);
    const std::vector<py::ssize_t> tight = packed_strides();
    for (size_t axis = 0; axis < shape.size(); ++axis)
      require(shape[axis] == 1 || strides[axis] == tight[axis], name_, "is not contiguous");
    return values;
  }

  template <class T>
  T* output(std::initializer_list<py::ssize_t> expected, bool device) const {
    require(writable_, name_, "is read-only");
    return const_cast<T*>(packed<T>(expected, device));
  }

  std::vector<py::ssize_t> shape, strides;
  bool on_device = false;

 private:
  std::vector<py::ssize_t> packed_strides() const {
    std::vector<py::ssize_t> tight(shape.size(), type_.itemsize());
    for (size_t axis = shape.size(); axis-- > 1;) tight[axis - 1] = tight[axis] * shape[axis];
    return tight;
  }

  const char* name_;
  void* data_;
  bool writable_;
  py::dtype type_;
};

void bind_pixel_kernels(py::module_& module);
void bind_layout_kernels(py::module_& module);

}  // namespace collage
