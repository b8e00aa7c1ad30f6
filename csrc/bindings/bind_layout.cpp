// Python's side of the code that places photos. engine/_native.pyi documents it.
#include <algorithm>
#include <array>
#include <optional>

#include "arrange/blobs.h"
#include "arrange/board.h"
#include "arrange/grid.h"
#include "bindings/buffer.h"
#include "host_executor.h"

namespace collage {
namespace {

using namespace py::literals;
using SharedProblem = std::shared_ptr<Problem>;
using Unlocked = py::call_guard<py::gil_scoped_release>;

// An array of structured records. It is never converted, so a wrong dtype is refused.
template <class Record>
using Records = py::array_t<Record, py::array::c_style>;

// Checks records that consist of one kind of number.
template <class Number, class Record>
void require_sane(const Record* records, size_t count, const char* name) {
  const Number* first = reinterpret_cast<const Number*>(records);
  const Number* last = reinterpret_cast<const Number*>(records + count);
  require(std::all_of(first, last, [](Number value) { return std::abs(value) <= 1e9; }), name,
          "holds a number that is not finite, or absurdly large");
}

template <class Record>
Record the_record(const Records<Record>& array, const char* name) {
  require(array.size() == 1, name, "must be one record");
  require_sane<float>(array.data(), 1, name);
  return *array.data();
}

template <class Record>
Records<Record> to_array(const std::vector<Record>& records) {
  return Records<Record>(records.size(), records.data());
}

bool is_length(double value) { return value >= 1e-9 && value <= 1e7; }

void check_target(const Target& photo) {
  require_sane<float>(&photo.wish, 1, "a wish");
  require_sane<float>(&photo.kept, 1, "a kept box");
  require_sane<float>(&photo.crop_scores, 1, "a crop score");
  require_sane<float>(&photo.colour, 1, "a colour");
  require_sane<float>(&photo.tilt, 1, "a tilt");
  require_sane<float>(&photo.zoom_reward, 1, "a zoom's reward");
  require(is_length(photo.aspect), "an aspect", "is out of range");
  require(std::abs(photo.wish.log_aspect) < 20 && std::abs(photo.wish.log_area) < 40, "a wish", "is out of range");
  require(photo.least_zoom > 0.01 && photo.least_zoom <= 1, "a zoom", "is not between 0.01 and 1");
  for (int k = 0; k < kMaxKeptBoxes && photo.kept.weight[k] > 0; ++k)
    require(is_length(kept_box(photo.kept, k).width()) && is_length(kept_box(photo.kept, k).height()), "a kept box",
            "is empty");
}

SharedProblem make_problem(const Records<Target>& targets, const Table<float>& maps, const Records<Rules>& rule_record,
                           const Records<Terms>& weights, const std::optional<Table<float>>& mask) {
  const py::ssize_t count = targets.size();
  require(count >= 1 && count <= kMaxCards, "targets", "are none, or too many");
  std::for_each(targets.data(), targets.data() + count, check_target);
  const float* map_cells = rows_of<float>(maps, {count, kMapSide, kMapSide}, "maps");
  const float* mask_cells = mask ? rows_of<float>(*mask, {kMaskSide, kMaskSide}, "the mask") : nullptr;
  const Rules rules = the_record(rule_record, "rules");
  require(is_length(rules.width) && is_length(rules.height), "the canvas", "is out of range");
  return std::make_shared<Problem>(std::vector<Target>(targets.data(), targets.data() + count),
                                   std::vector<float>(map_cells, map_cells + maps.size()),
                                   std::vector<float>(mask_cells, mask_cells + (mask ? mask->size() : 0)), rules,
                                   the_record(weights, "weights"));
}

std::vector<Pose> checked_poses(const Problem& problem, const Records<Pose>& array, int dimensions) {
  require(array.ndim() == dimensions && array.size() > 0 && array.shape(dimensions - 1) == problem.scene.count, "poses",
          "has the wrong shape");
  std::vector<Pose> poses(array.data(), array.data() + array.size());
  require_sane<double>(poses.data(), poses.size(), "poses");
  for (const Pose& pose : poses) {
    require(is_length(pose.width) && is_length(pose.height) && is_length(pose.photo_width), "a card", "has no area");
    require(std::abs(pose.angle) <= 0.8, "a card", "is tilted by more than 45 degrees");
  }
  return poses;
}

void require_card(const Scene& scene, int card) {
  require(card >= 0 && card < scene.count, "the card", "does not exist");
}

Records<CardPrice> price(const Problem& problem, const Records<Pose>& pose_array, py::handle maps,
                         const Launch& launch) {
  const std::vector<Pose> poses = checked_poses(problem, pose_array, 2);
  Records<CardPrice> prices({pose_array.shape(0), pose_array.shape(1)});
  PriceJob job{problem.scene, poses.data(), int(pose_array.shape(0)), prices.mutable_data()};
  bool on_device = false;
  if (!maps.is_none()) {
    const Buffer buffer(maps, "maps", launch);
    on_device = buffer.on_device;
    job.scene.maps = buffer.packed<float>({job.scene.count, kMapSide, kMapSide}, on_device);
  }
  {
    py::gil_scoped_release unlocked;
    HostExecutor executor(launch.threads);
    on_device ? cuda::launch(job, job.scene.maps, launch.stream) : run(job, executor);
  }
  return prices;
}

py::tuple fit_crops(const Problem& problem, const Records<Pose>& pose_array, const Table<float>& hidden_table) {
  std::vector<Pose> poses = checked_poses(problem, pose_array, 1);
  const Rect* hidden = rows_of<Rect>(hidden_table, {problem.scene.count, 4}, "hidden");
  const auto is_share = [](float share) { return share >= 0 && share <= 0.45f; };
  require(std::all_of(hidden_table.data(), hidden_table.data() + hidden_table.size(), is_share), "a hidden share",
          "is not between 0 and 0.45");
  std::vector<float> costs;
  for (int k = 0; k < problem.scene.count; ++k) costs.push_back(fit_crop(problem, k, hidden[k], poses[k]));
  return py::make_tuple(to_array(poses), to_array(costs));
}

Table<float> cell_table(const std::vector<Rect>& cells) {
  return Table<float>({py::ssize_t(cells.size()), py::ssize_t(4)}, &cells[0].left);
}

Table<float> search_grid(const GridSearch& search, uint64_t seed, int chains, Crew& crew) {
  require(chains >= 1 && chains <= 1024, "chains", "is out of range");
  require(search.scene().rules.may_crop || search.scene().count <= kMostWholePhotos, "whole photos",
          "are too many for a tree");
  std::vector<Rect> cells;
  {
    py::gil_scoped_release unlocked;
    cells = search.search(seed, chains, crew);
  }
  return cell_table(cells);
}

Table<float> fit_seams(const GridSearch& search, const Table<int32_t>& side_table, const Table<float>& seam_table) {
  const int count = search.scene().count;
  const Sides* sides = rows_of<Sides>(side_table, {count, 4}, "sides");
  const float* seams = rows_of<float>(seam_table, {count + 3}, "seams");
  const auto is_seam = [&](int32_t index) { return index >= 0 && index < count + 3; };
  require(std::all_of(side_table.data(), side_table.data() + side_table.size(), is_seam), "sides",
          "has an index out of range");
  Grid grid{{sides, sides + count}, {seams, seams + count + 3}};
  search.fit_seams(grid);
  return cell_table(grid.cells());
}

float price_cells(const GridSearch& search, const Table<float>& table) {
  const Rect* cells = rows_of<Rect>(table, {search.scene().count, 4}, "cells");
  return search.price({cells, cells + search.scene().count});
}

Table<float> estimate_cells(const GridSearch& search, const Table<float>& table) {
  const Rect* cells = rows_of<Rect>(table, {kAny, 4}, "cells");
  Table<float> costs({py::ssize_t(search.scene().count), table.shape(0)});
  for (int photo = 0; photo < search.scene().count; ++photo)
    for (py::ssize_t cell = 0; cell < table.shape(0); ++cell)
      costs.mutable_at(photo, cell) = search.estimate(photo, cells[cell]);
  return costs;
}

Board make_board(SharedProblem problem, const Records<Pose>& poses, const std::optional<Table<float>>& table) {
  std::vector<Rect> cells;
  if (table) {
    const Rect* first = rows_of<Rect>(*table, {problem->scene.count, 4}, "cells");
    cells.assign(first, first + problem->scene.count);
  }
  require_sane<float>(cells.data(), cells.size(), "cells");
  for (const Rect& cell : cells) require(cell.width() >= 0 && cell.height() >= 0, "a cell", "is inside out");
  return Board(problem, checked_poses(*problem, poses, 1), cells);
}

py::tuple observe_board(Board& board, const Records<Move>& probe_record, Crew& crew) {
  const Move probes = the_record(probe_record, "probes");
  const py::ssize_t count = board.scene().count;
  Records<CardFeatures> features(count);
  Table<float> covering({count, count});
  CardFeatures* feature_data = features.mutable_data();
  float* covering_data = covering.mutable_data();
  {
    py::gil_scoped_release unlocked;
    observe(board, probes, feature_data, covering_data, crew);
  }
  return py::make_tuple(features, covering);
}

Table<float> attempt_moves(Board& board, const Records<Move>& move_array, float least_gain) {
  require(move_array.size() == board.scene().count, "moves", "must have one entry for each card");
  const std::vector<Move> moves(move_array.data(), move_array.data() + move_array.size());
  for (const Move& move : moves)
    for (int kind = 0; kind < Move::kKinds; ++kind) require(std::abs(move[kind]) <= 100, "a move", "is out of range");
  std::vector<float> gains(moves.size());
  {
    py::gil_scoped_release unlocked;
    for (size_t card = 0; card < moves.size(); ++card) gains[card] = board.attempt(int(card), moves[card], least_gain);
  }
  return to_array(gains);
}

void anneal_board(Board& board, const Records<Move>& size_record, int moves, std::array<float, 2> temperatures,
                  std::array<float, 2> scales, uint64_t seed) {
  const Move sizes = the_record(size_record, "sizes");
  require(moves >= 0, "moves", "is negative");
  for (float value : {temperatures[0], temperatures[1], scales[0], scales[1]})
    require(is_length(value), "the schedule", "is out of range");
  py::gil_scoped_release unlocked;
  anneal(board, sizes, {moves, temperatures[0], temperatures[1], scales[0], scales[1]}, seed);
}

Table<float> cut_depths(const Board& board) {
  const Scene& scene = board.scene();
  Table<float> depths({scene.count, kMaxKeptBoxes});
  for (int card = 0; card < scene.count; ++card)
    for (int k = 0; k < kMaxKeptBoxes; ++k) {
      const bool is_used = scene.photos[card].kept.weight[k] > 0;
      depths.mutable_at(card, k) = is_used ? depth_cut(scene, board.plates(), card, board.nearby(card), k) : 0;
    }
  return depths;
}

void declare_records(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Rect, left, top, right, bottom);
  PYBIND11_NUMPY_DTYPE(Blob, box, peak, mass);
  PYBIND11_NUMPY_DTYPE(Terms, importance, cut, composition, subject_size, extension, area, area_bounds, shape, sliver,
                       centre, buried, tilt, outside, level_seam, parallel, alike, near_miss, balance, blank,
                       blank_edge);
  PYBIND11_NUMPY_DTYPE(Pose, x, y, width, height, angle, layer, photo_width, crop_x, crop_y);
  PYBIND11_NUMPY_DTYPE(Wish, log_aspect, log_area, least_log_area, most_log_area, firmness, centre_pull);
  PYBIND11_NUMPY_DTYPE(KeptBoxes, left, top, right, bottom, weight);
  PYBIND11_NUMPY_DTYPE(Target, wish, aspect, tilt, zoom_reward, least_zoom, may_extend, colour, kept, crop_scores);
  PYBIND11_NUMPY_DTYPE(Rules, width, height, bleed, gap, frame, caption_band, overlap, tilt, log_area_scale,
                       stay_inside, may_crop, may_extend, blends);
  PYBIND11_NUMPY_DTYPE(CardPrice, costs, total, visible_area);
  PYBIND11_NUMPY_DTYPE(Move, shift_x, shift_y, left, top, right, bottom, slant_left, slant_top, slant_right,
                       slant_bottom, scale, pan_x, pan_y, zoom, tilt, lean, mirror, layer, swap);
  PYBIND11_NUMPY_DTYPE(CardFeatures, gain_forward, gain_backward, hidden_importance, covered, off_canvas, blank,
                       spare_photo, cut, extension, area_bounds, buried, tilt_cost, outside, log_aspect,
                       log_area_over_wish, angle, crop_size, height_in_pile);
  module.attr("TERMS") = py::dtype::of<Terms>();
  module.attr("POSE") = py::dtype::of<Pose>();
  module.attr("TARGET") = py::dtype::of<Target>();
  module.attr("RULES") = py::dtype::of<Rules>();
  module.attr("MOVE") = py::dtype::of<Move>();
  module.attr("CARD_FEATURES") = py::dtype::of<CardFeatures>();
  module.attr("FULL_TILT_FROM") = kFullTiltFrom;
  module.attr("MASK_SIDE") = kMaskSide;
  module.attr("MAX_KEPT_BOXES") = kMaxKeptBoxes;
  module.attr("MOST_WHOLE_PHOTOS") = kMostWholePhotos;
}

}  // namespace

void bind_layout_kernels(py::module_& module) {
  declare_records(module);

  module.def(
      "find_blobs",
      [](const Table<float>& map, float level) {
        require(level >= 0, "the level", "is negative");
        return to_array(find_blobs(rows_of<float>(map, {kMapSide, kMapSide}, "the map"), level));
      },
      "map"_a, "level"_a);

  const auto crew_class = py::class_<Crew>(module, "Crew")
                              .def(py::init<int>(), "threads"_a)
                              .def("__enter__", [](py::object crew) { return crew; })
                              .def("__exit__", [](Crew& crew, const py::args&) { crew.dismiss(); });
  // A crew of one keeps no state, so all callers can share it.
  const py::object alone = crew_class(1);

  py::class_<Problem, SharedProblem>(module, "Problem")
      .def(py::init(&make_problem), "targets"_a, "maps"_a, "rules"_a, "weights"_a, "mask"_a = py::none())
      .def("price", price, "poses"_a, py::kw_only(), "maps"_a = py::none(), "launch"_a = Launch{})
      .def("fit_crops", fit_crops, "poses"_a, "hidden"_a);

  py::class_<GridSearch>(module, "GridSearch")
      .def(py::init([](SharedProblem problem, float hidden, Crew& crew) {
             require(hidden >= 0 && hidden <= 0.45f, "the hidden share", "is not between 0 and 0.45");
             py::gil_scoped_release unlocked;
             return GridSearch(std::move(problem), hidden, crew);
           }),
           "problem"_a.none(false), "hidden"_a = 0, py::kw_only(), "crew"_a = alone)
      .def("search", search_grid, "seed"_a, "chains"_a, py::kw_only(), "crew"_a = alone)
      .def("fit_seams", fit_seams, "sides"_a, "seams"_a)
      .def("price", price_cells, "cells"_a)
      .def("estimate", estimate_cells, "cells"_a);

  py::class_<Board>(module, "Board")
      .def(py::init(&make_board), "problem"_a.none(false), "poses"_a, "cells"_a = py::none())
      .def_property_readonly("poses", [](const Board& board) { return to_array(board.poses()); })
      .def_property_readonly("cost", &Board::cost)
      .def_property_readonly("moves_priced", &Board::moves_priced)
      .def("observe", observe_board, "probes"_a, py::kw_only(), "crew"_a = alone)
      .def("attempt", attempt_moves, "moves"_a, "least_gain"_a = 0)
      .def("anneal", anneal_board, "sizes"_a, "moves"_a, "temperatures"_a, "scales"_a, "seed"_a)
      .def("cut_depths", cut_depths)
      .def("close_holes", close_holes, Unlocked())
      .def(
          "uncover_kept_boxes",
          [](Board& board, int card) {
            require_card(board.scene(), card);
            uncover_kept_boxes(board, card);
          },
          "card"_a, Unlocked());
}

}  // namespace collage
