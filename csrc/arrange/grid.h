// A grid cuts the canvas into one cell a photo. It is the tiles' layout, and the free styles' first guess.
#pragma once

#include <memory>

#include "arrange/crops.h"
#include "threads/crew.h"

namespace collage {

// Each side of a cell is an index into the grid's seams. The first four seams are the outer sides.
struct Sides {
  int32_t left, top, right, bottom;
};

struct Grid {
  std::vector<Sides> sides;  // for each photo
  std::vector<float> seams;  // their positions; a grid of n cells has n + 3

  Rect cell(const Sides& at) const { return {seams[at.left], seams[at.top], seams[at.right], seams[at.bottom]}; }
  std::vector<Rect> cells() const {
    std::vector<Rect> all;
    for (const Sides& at : sides) all.push_back(cell(at));
    return all;
  }
};

// Photos that may not be cropped must all fit in one tree.
constexpr int kMostWholePhotos = 15;

// A photo's best crop is tabulated at this many shapes, evenly in log(card aspect / photo aspect).
constexpr int kShapes = 41;
constexpr float kShapeStep = 0.065f;

// What it costs to lie at each side of the canvas. A tilted card must reach past the edge, and loses a wedge there.
inline float price_edges(const Rules& rules, const Rect& edge_costs, const Rect& cell) {
  return (cell.left < kSameSeam ? edge_costs.left : 0) + (cell.top < kSameSeam ? edge_costs.top : 0) +
         (cell.right > rules.width - kSameSeam ? edge_costs.right : 0) +
         (cell.bottom > rules.height - kSameSeam ? edge_costs.bottom : 0);
}

// The cost of a photo in a cell: its placing's terms, and its crop's from the table that starts at `table[first]`.
inline float price_cell(const Terms& weights, const Rules& rules, const Wish& wish, const float* table, int first,
                        const Rect& cell) {
  const float log_width = quick_log(greater(cell.width() - rules.gap, 1e-7f));
  const float log_height = quick_log(greater(cell.height() - rules.gap, 1e-7f));
  const Placing placing{log_width + log_height, log_width - log_height, cell.centre_x(), cell.centre_y()};
  const float at = (placing.log_aspect - wish.log_aspect) * (1 / kShapeStep) + kShapes / 2;
  const Between shape(at, kShapes);
  constexpr float kCostPastTheTable = 0.5f;  // for each step
  const float crop_cost = shape.mix(table[first + shape.first], table[first + shape.first + 1]) +
                          kCostPastTheTable * positive(fabsf(at - kShapes / 2) - kShapes / 2);
  Terms costs;
  return crop_cost + price_placing(weights, rules, wish, placing, costs);
}

// Prices and searches the grids of one problem.
class GridSearch {
 public:
  // `hidden` is the share of each card that is expected not to show, at each side.
  GridSearch(std::shared_ptr<const Problem> problem, float hidden, Crew& crew);

  // The best of many slicing trees. Where the photos may not be cropped, the cells have the photos' own shapes, and
  // leave an even margin.
  std::vector<Rect> search(uint64_t seed, int chains, Crew& crew) const;
  // Slides the seams to suit the photos.
  void fit_seams(Grid& grid) const;

  // From the table: quick, and right to within its steps.
  float estimate(int photo, const Rect& cell) const {
    return price_cell(scene().weights, scene().rules, scene().photos[photo].wish, table_.data(), photo * kShapes,
                      cell) +
           price_edges(scene().rules, edge_costs_[photo], cell);
  }
  // The objective's price of upright cards in these cells.
  float price(const std::vector<Rect>& cells) const;
  // The terms between neighbours, and the balance of the colours.
  float price_company(const int* photos, const Rect* cells, int count) const;

  const Scene& scene() const { return problem_->scene; }
  const float* table(int photo) const { return table_.data() + photo * kShapes; }
  const Rect& edge_costs(int photo) const { return edge_costs_[photo]; }
  // The cells fill this, so that the outer gap is as wide as the inner ones.
  Rect region() const { return scene().rules.canvas().grown(-scene().rules.gap / 2); }

 private:
  // What a tilt costs at the seam right of a cell or below it. The photo with less to lose there lies underneath.
  float price_seam(int photo, const Rect& cell, int next, const Rect& next_cell) const;

  std::shared_ptr<const Problem> problem_;
  Rect hidden_;
  std::vector<float> table_;  // [count, kShapes]
  std::vector<Rect> edge_costs_;
};

}  // namespace collage
