// The reduced JPEG decoder.
#include <tuple>

#include "bindings/buffer.h"
#include "jpeg/huffman.h"
#include "jpeg/reduced.h"

namespace collage {
namespace {

using ComponentFields = std::tuple<int, int, std::string, std::string, std::string>;

bool decode_reduced_jpeg(const py::bytes& content, size_t start,
                         const std::array<ComponentFields, jpeg::kComponents>& components, int restart_interval,
                         int shrink, py::handle pixels) {
  const std::string_view file = content;
  require(start <= file.size(), "start", "is past the end");
  require(shrink == 4 || shrink == 8, "shrink", "must be 4 or 8");
  require(restart_interval >= 0, "restart_interval", "is negative");
  const Buffer buffer(pixels, "pixels", Launch{});
  uint8_t* out = buffer.output<uint8_t>({kAny, kAny, 3}, false);
  jpeg::Scan scan{file.substr(start), {}, restart_interval, 8 / shrink, int(buffer.shape[1]), int(buffer.shape[0])};
  for (int k = 0; k < jpeg::kComponents; ++k) {
    const auto& [across, down, quantization, dc_table, ac_table] = components[k];
    require(across >= 1 && across <= 2 && down >= 1 && down <= 2, "components", "must have 1 or 2 blocks a side");
    require(quantization.size() == jpeg::kCoefficients, "components", "must have 64 steps of quantization");
    scan.components[k] = {across, down, quantization, dc_table, ac_table};
  }
  const py::gil_scoped_release unlocked;
  return jpeg::decode_reduced(scan, out);
}

}  // namespace

void bind_jpeg_decoder(py::module_& module) {
  using namespace py::literals;
  module.def("decode_reduced_jpeg", decode_reduced_jpeg, "content"_a, "start"_a, "components"_a, "restart_interval"_a,
             "shrink"_a, "pixels"_a);
}

}  // namespace collage
