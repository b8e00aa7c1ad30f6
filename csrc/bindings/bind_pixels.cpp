// Python's side of the kernels that touch pixels, which run on the CPU or the GPU.
#include <array>
#include <optional>

#include "bindings/buffer.h"
#include "host_executor.h"
#include "raster/raster_elements.h"
#include "raster/windows.h"

namespace collage {
namespace {

using Colour = std::array<uint8_t, 3>;
constexpr double kLeast = 1e-9;

bool has_area(const Box& box) { return box.right - box.left > kLeast && box.bottom - box.top > kLeast; }
bool in_unit_square(const Box& box) {
  return box.left >= 0 && box.top >= 0 && box.right <= 1 + 1e-6 && box.bottom <= 1 + 1e-6;
}
bool touches_unit_square(const Box& box) { return box.left < 1 && box.top < 1 && box.right > 0 && box.bottom > 0; }
bool is_length(double value) { return value >= 0 && value <= 1e3; }

// Card's fields, with each pair and box as a short array.
py::dtype make_card_dtype() {
  py::list names, formats, offsets;
  const auto add = [&](const char* name, const char* format, size_t offset) {
    names.append(name);
    formats.append(format);
    offsets.append(offset);
  };
  add("centre", "2f8", offsetof(Card, x));
  add("size", "2f8", offsetof(Card, width));
  add("angle", "f8", offsetof(Card, angle));
  add("layer", "f8", offsetof(Card, layer));
  add("crop", "4f8", offsetof(Card, crop));
  add("feather", "4f8", offsetof(Card, feather));
  return py::dtype(names, formats, offsets, sizeof(Card));
}

// Made once: NumPy reads "2f8" with Python's parser, which is slow.
const py::dtype& card_dtype() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::dtype> stored;
  return stored.call_once_and_store_result(make_card_dtype).get_stored();
}

// The records as a table of numbers, one row each.
Table<double> card_table(py::handle cards) {
  py::array records = py::array::ensure(cards, py::array::c_style);
  require(records && records.dtype().equal(card_dtype()), "cards", "must have the dtype CARD");
  require_shape(records.shape(), records.ndim(), {kAny, kAny}, "cards");
  return records.view("f8").reshape({records.shape(0), records.shape(1), kColumns<Card, double>});
}

const Card* checked_cards(const Table<double>& table) {
  const Card* cards = rows_of<Card>(table, {kAny, kAny, kColumns<Card, double>}, "cards");
  for (const Card* card = cards; card < cards + table.shape(0) * table.shape(1); ++card) {
    const Box& feather = card->feather;
    require(card->width > kLeast && card->height > kLeast, "a card", "has no area");
    require(std::abs(card->angle) <= 0.8, "a card", "is tilted by more than 45 degrees");
    require(has_area(card->crop) && touches_unit_square(card->crop), "a crop", "is empty or outside its photo");
    require(is_length(feather.left) && is_length(feather.top) && is_length(feather.right) && is_length(feather.bottom),
            "a feather", "is out of range");
  }
  return cards;
}

const Box* checked_boxes(const Table<double>& table, std::initializer_list<py::ssize_t> shape, const char* name) {
  const Box* boxes = rows_of<Box>(table, shape, name);
  require(std::all_of(boxes, boxes + table.size() / 4, has_area), name, "has an empty box");
  return boxes;
}

template <class Job>
void dispatch(const Job& job, bool on_device, const void* memory, const Launch& launch) {
  py::gil_scoped_release unlocked;
  if (on_device) return cuda::launch(job, memory, launch.stream);
  if constexpr (std::is_same_v<Job, RasterJob>) {
    if (!launch.emulate_gpu) return rasterize_on_cpu(job, launch.threads);
  }
  HostExecutor executor(launch.threads);
  run(job, executor);
}

// A mask's levels, and the box that they cover in shares of the card.
using Mask = std::pair<py::object, Table<double>>;

std::vector<Decal> checked_masks(const std::vector<std::optional<Mask>>& masks, size_t cards, bool on_device,
                                 const Launch& launch) {
  require(masks.empty() || masks.size() == cards, "masks", "must have one entry for each card");
  std::vector<Decal> decals(cards);
  for (size_t k = 0; k < masks.size(); ++k) {
    if (!masks[k]) continue;
    const Buffer mask(masks[k]->first, "a mask", launch);
    const uint8_t* levels = mask.packed<uint8_t>({kAny, kAny}, on_device);
    decals[k] = {levels, int(mask.shape[1]), int(mask.shape[0]), *checked_boxes(masks[k]->second, {4}, "a mask")};
  }
  return decals;
}

std::vector<Decal> checked_fills(const std::vector<py::object>& fills, size_t cards, bool on_device,
                                 const Launch& launch) {
  require(fills.empty() || fills.size() == cards, "fills", "must have one entry for each card");
  std::vector<Decal> decals(cards);
  for (size_t k = 0; k < fills.size(); ++k) {
    if (fills[k].is_none()) continue;
    const Buffer fill(fills[k], "a fill", launch);
    const uint8_t* levels = fill.packed<uint8_t>({kAny, kAny, 3}, on_device);
    decals[k] = {levels, int(fill.shape[1]), int(fill.shape[0]), {0, 0, 1, 1}};
  }
  return decals;
}

void rasterize(const std::vector<py::object>& photos, py::handle card_records, const Table<double>& views,
               py::handle pixels, py::handle alpha, bool draft, float frame, float corner, float shadow, double gutter,
               float caption_band, Colour frame_colour, std::optional<Colour> background,
               const std::optional<Table<double>>& clip, const std::vector<std::optional<Mask>>& masks,
               const std::vector<py::object>& fills, bool blend, const Launch& launch) {
  const Table<double> cards = card_table(card_records);
  RasterJob job{};
  job.cards = checked_cards(cards);
  job.collages = int(cards.shape(0));
  job.count = int(cards.shape(1));
  job.views = checked_boxes(views, {job.collages, 4}, "views");
  const Buffer out(pixels, "pixels", launch);
  job.pixels = out.output<uint8_t>({job.collages, kAny, kAny, 3}, out.on_device);
  job.height = int(out.shape[1]);
  job.width = int(out.shape[2]);
  if (!alpha.is_none())
    job.alpha = Buffer(alpha, "alpha", launch).output<uint8_t>({job.collages, job.height, job.width}, out.on_device);

  require(photos.size() == size_t(job.collages) * job.count, "photos", "must have one entry for each card");
  std::vector<Photo> sources;
  for (const py::object& array : photos) {
    const Buffer photo(array, "a photo", launch);
    const uint8_t* data = photo.strided<uint8_t>({kAny, kAny, 3}, out.on_device);
    const py::ssize_t pixel_stride = photo.shape[1] == 1 ? 3 : photo.strides[1];
    require(pixel_stride == 3 || pixel_stride == 4, "a photo", "has strided columns");
    sources.push_back({data, int(photo.shape[1]), int(photo.shape[0]), photo.strides[0], int(pixel_stride)});
  }
  job.photos = sources.data();

  const std::vector<Decal> mask_decals = checked_masks(masks, photos.size(), out.on_device, launch);
  const std::vector<Decal> fill_decals = checked_fills(fills, photos.size(), out.on_device, launch);
  job.masks = mask_decals.data();
  job.fills = fill_decals.data();
  job.blend = blend;
  require(is_length(gutter), "the gutter", "is out of range");
  job.gutter = gutter;
  if (clip) job.clip = checked_boxes(*clip, {4}, "the clip");

  require(is_length(frame) && is_length(caption_band) && is_length(corner) && is_length(shadow),
          "a frame, corner or shadow", "is out of range");
  job.finish = {frame, caption_band, corner, shadow, {}, {}};
  std::copy(frame_colour.begin(), frame_colour.end(), job.finish.frame_colour);
  job.over_pixels = !background;
  if (background) std::copy(background->begin(), background->end(), job.finish.background);
  job.filter = draft ? Filter::kTent : Filter::kLanczos;
  dispatch(job, out.on_device, job.pixels, launch);
}

template <class Value>
void cut_windows_of(const Buffer& sources, const Table<double>& windows, const Buffer& out, const Launch& launch) {
  WindowJob<Value> job{};
  job.sources = sources.strided<Value>({kAny, kAny, kAny, kAny}, out.on_device);
  const auto stride = [&](int axis) { return sources.strides[axis] / py::ssize_t(sizeof(Value)); };
  job.batch_stride = stride(0);
  job.row_stride = stride(1);
  job.pixel_stride = stride(2);
  job.batch = int(sources.shape[0]);
  job.height = int(sources.shape[1]);
  job.width = int(sources.shape[2]);
  job.channels = int(sources.shape[3]);
  job.windows = checked_boxes(windows, {job.batch, kAny, 4}, "windows");
  require(std::all_of(job.windows, job.windows + windows.size() / 4, in_unit_square), "a window",
          "is outside its source");
  job.count = int(windows.shape(1));
  job.out = out.output<float>({job.batch, job.count, kAny, kAny, job.channels}, out.on_device);
  job.rows = int(out.shape[2]);
  job.columns = int(out.shape[3]);
  dispatch(job, out.on_device, job.out, launch);
}

void cut_windows(py::handle sources, const Table<double>& windows, py::handle out, const Launch& launch) {
  const Buffer from(sources, "sources", launch), to(out, "out", launch);
  (from.holds<uint8_t>() ? cut_windows_of<uint8_t> : cut_windows_of<float>)(from, windows, to, launch);
}

}  // namespace

void bind_pixel_kernels(py::module_& module) {
  using namespace py::literals;
  module.attr("CARD") = card_dtype();
  module.def("rasterize", rasterize, "photos"_a, "cards"_a, "views"_a, "pixels"_a, py::kw_only(),
             "alpha"_a = py::none(), "draft"_a = false, "frame"_a = 0, "corner"_a = 0, "shadow"_a = 0, "gutter"_a = 0,
             "caption_band"_a = 0, "frame_colour"_a = Colour{255, 255, 255}, "background"_a = Colour{255, 255, 255},
             "clip"_a = py::none(), "masks"_a = py::tuple(), "fills"_a = py::tuple(), "blend"_a = false,
             "launch"_a = Launch{});
  module.def("cut_windows", cut_windows, "sources"_a, "windows"_a, "out"_a, py::kw_only(), "launch"_a = Launch{});
}

}  // namespace collage
