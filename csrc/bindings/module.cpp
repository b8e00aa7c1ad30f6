// collage_engine._native. engine/_native.pyi documents what it offers.
#include "bindings/buffer.h"

namespace collage {
void bind_jpeg_decoder(py::module_& module);
}

PYBIND11_MODULE(_native, module) {
  using namespace collage;
  using namespace py::literals;
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const cuda::Error& error) {
      py::set_error(py::module_::import("collage_engine.errors").attr("DeviceError"), error.what());
    }
  });
  py::class_<Launch>(module, "Launch")
      .def(py::init([](int threads, cuda::Stream stream, bool emulate_gpu) {
             require(threads >= 1, "threads", "must be at least 1");
             return Launch{threads, stream, emulate_gpu};
           }),
           "threads"_a = 1, "stream"_a = 0, "emulate_gpu"_a = false)
      .def_readonly("threads", &Launch::threads);
  module.attr("HAS_CUDA") = cuda::kBuilt;
  module.def("cuda_device_count", cuda::device_count);
  module.def("cuda_device_of", cuda::device_of, "address"_a);
  module.def("cuda_synchronize", cuda::synchronize, "device"_a, py::call_guard<py::gil_scoped_release>());
  bind_pixel_kernels(module);
  bind_layout_kernels(module);
  bind_jpeg_decoder(module);
}
