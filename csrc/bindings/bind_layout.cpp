// Python's side of the kernels that place photos, which run on the CPU.
#include <algorithm>
#include <array>

#include "arrange/crops.h"
#include "arrange/grid.h"
#include "bindings/buffer.h"
#include "parallel.h"

namespace collage {
namespace {

Table<double> py_fit_crops(const Table<float>& profile_table, const Table<double>& frame_table, const Launch& launch) {
  const Profile* profiles = rows_of<Profile>(profile_table, {kAny, kColumns<Profile, float>}, "profiles");
  const py::ssize_t count = profile_table.shape(0);
  const Frame* frames = rows_of<Frame>(frame_table, {count, kColumns<Frame, double>}, "frames");
  for (py::ssize_t i = 0; i < count; ++i) {
    const Box& hidden = frames[i].hidden;
    require(profiles[i].aspect > 1e-9 && frames[i].aspect > 1e-9, "an aspect", "is not positive");
    require(profiles[i].least_zoom > 0 && profiles[i].least_zoom <= 1, "a zoom", "is not between 0 and 1");
    for (double share : {hidden.left, hidden.top, hidden.right, hidden.bottom})
      require(share >= 0 && share <= 0.5, "a hidden share", "is not between 0 and 0.5");
  }
  Table<double> out({count, kColumns<Crop, double>});
  Crop* crops = reinterpret_cast<Crop*>(out.mutable_data());
  {
    py::gil_scoped_release unlocked;
    constexpr py::ssize_t kChunk = 512;
    parallel_for((count + kChunk - 1) / kChunk, launch.threads, [&](size_t chunk) {
      const py::ssize_t first = chunk * kChunk;
      fit_crops(profiles + first, frames + first, int(lesser(kChunk, count - first)), crops + first);
    });
  }
  return out;
}

const Wish* checked_wishes(const Table<float>& table) {
  const Wish* wishes = rows_of<Wish>(table, {kAny, kAny, kColumns<Wish, float>}, "wishes");
  for (const Wish* wish = wishes; wish < wishes + table.shape(0) * table.shape(1); ++wish)
    require(std::abs(wish->log_aspect) < 20 && std::abs(wish->log_area) < 40, "a wish", "is out of range");
  return wishes;
}

py::tuple py_search_grid(const Table<float>& wish_table, std::array<float, 2> canvas,
                         const std::vector<uint64_t>& seeds, const Launch& launch) {
  const Wish* wishes = checked_wishes(wish_table);
  const py::ssize_t batch = wish_table.shape(0), count = wish_table.shape(1);
  require(seeds.size() == size_t(batch), "seeds", "must have one entry for each collage");
  for (float side : canvas) require(side >= 1e-6 && side <= 1e3, "the canvas", "is out of range");
  Table<int32_t> side_table({batch, count, py::ssize_t(4)});
  Table<float> seam_table({batch, count + 3});
  Sides* sides = reinterpret_cast<Sides*>(side_table.mutable_data());
  float* seams = seam_table.mutable_data();
  {
    py::gil_scoped_release unlocked;
    parallel_for(batch, launch.threads, [&](size_t k) {
      search_grid(wishes + k * count, int(count), {canvas[0], canvas[1]}, seeds[k], batch == 1 ? launch.threads : 1,
                  sides + k * count, seams + k * (count + 3));
    });
  }
  return py::make_tuple(side_table, seam_table);
}

py::tuple py_fit_seams(const Table<float>& wish_table, const Table<int32_t>& side_table, const Table<float>& seam_table,
                       const Launch& launch) {
  const Wish* wishes = checked_wishes(wish_table);
  const py::ssize_t batch = wish_table.shape(0), count = wish_table.shape(1);
  const Sides* sides = rows_of<Sides>(side_table, {batch, count, 4}, "sides");
  const auto is_seam = [&](int32_t index) { return index >= 0 && index < count + 3; };
  require(std::all_of(side_table.data(), side_table.data() + side_table.size(), is_seam), "sides",
          "has an index out of range");
  Table<float> fitted({batch, count + 3}, rows_of<float>(seam_table, {batch, count + 3}, "seams"));
  Table<float> cell_costs({batch, count}), grid_costs(batch);
  float *seams = fitted.mutable_data(), *each = cell_costs.mutable_data(), *total = grid_costs.mutable_data();
  for (py::ssize_t k = 0; k < batch; ++k)
    require(seams[k * (count + 3) + 2] >= 1e-6 && seams[k * (count + 3) + 3] >= 1e-6, "the canvas", "is out of range");
  {
    py::gil_scoped_release unlocked;
    parallel_for(batch, launch.threads, [&](size_t k) {
      total[k] =
          fit_seams(wishes + k * count, sides + k * count, int(count), seams + k * (count + 3), each + k * count);
    });
  }
  return py::make_tuple(fitted, cell_costs, grid_costs);
}

Table<float> tabulate_moves(const Table<float>& wish_table, const Table<float>& cell_table,
                            std::array<float, 2> canvas) {
  const Wish* wishes = checked_wishes(wish_table);
  const py::ssize_t batch = wish_table.shape(0), count = wish_table.shape(1);
  const Cell* cells = rows_of<Cell>(cell_table, {batch, count, 4}, "cells");
  Table<float> out({batch, count, count});
  float* cost = out.mutable_data();
  {
    py::gil_scoped_release unlocked;
    for (py::ssize_t photo = 0; photo < batch * count; ++photo)
      for (py::ssize_t k = 0; k < count; ++k)
        *cost++ = cell_cost(wishes[photo], cells[photo / count * count + k], {canvas[0], canvas[1]});
  }
  return out;
}

}  // namespace

void bind_layout_kernels(py::module_& module) {
  using namespace py::literals;
  module.attr("SHAPES") = kShapes;
  module.attr("SHAPE_STEP") = kShapeStep;
  module.def("fit_crops", py_fit_crops, "profiles"_a, "frames"_a, py::kw_only(), "launch"_a = Launch{});
  module.def("search_grid", py_search_grid, "wishes"_a, "canvas"_a, "seeds"_a, py::kw_only(), "launch"_a = Launch{});
  module.def("tabulate_moves", tabulate_moves, "wishes"_a, "cells"_a, "canvas"_a);
  module.def("fit_seams", py_fit_seams, "wishes"_a, "sides"_a, "seams"_a, py::kw_only(), "launch"_a = Launch{});
}

}  // namespace collage
