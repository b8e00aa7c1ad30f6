#include "arrange/grid.h"

namespace collage {
namespace {

constexpr int kOuterSeams = 4;

// Moves one seam at a time to where its cells cost least, in ever smaller steps.
class SeamFitter {
 public:
  SeamFitter(const GridSearch& search, Grid& grid)
      : search_(search),
        grid_(grid),
        card_side_(search.scene().card_side),
        cells_(grid.seams.size()),
        facing_(grid.seams.size()) {
    const int count = int(grid.sides.size());
    for (int i = 0; i < count; ++i) {
      const Sides a = grid.sides[i];
      for (int seam : {a.left, a.top, a.right, a.bottom}) cells_[seam].push_back(i);
      for (const Sides& b : grid.sides) {
        const Rect mine = grid.cell(a);
        const Rect theirs = grid.cell(b);
        if (a.right == b.left && mine.top <= theirs.bottom && theirs.top <= mine.bottom) face(a.bottom, b.bottom);
        if (a.bottom == b.top && mine.left <= theirs.right && theirs.left <= mine.right) face(a.right, b.right);
      }
    }
  }

  void fit() {
    constexpr float kFirstStep = 0.16f, kLastStep = 0.004f;  // in sides of an average card
    constexpr int kMostPasses = 6;
    for (float step = kFirstStep; step > kLastStep; step /= 2)
      for (int pass = 0, moved = 1; pass < kMostPasses && moved; ++pass) {
        moved = 0;
        for (int seam = kOuterSeams; seam < int(grid_.seams.size()); ++seam) moved += slide(seam, step * card_side_);
      }
  }

 private:
  // Notes two seams that end on opposite sides of a third, and so could line up.
  void face(int seam, int other) {
    if (seam == other || seam < kOuterSeams || other < kOuterSeams) return;
    facing_[seam].push_back(other);
    facing_[other].push_back(seam);
  }

  float cost_around(int seam) const {
    float cost = 0;
    for (int other : facing_[seam])
      cost += search_.scene().weights.near_miss * nearly_in_line(grid_.seams[seam], grid_.seams[other], card_side_);
    for (int photo : cells_[seam]) {
      const Rect cell = grid_.cell(grid_.sides[photo]);
      if (!(cell.width() > 0 && cell.height() > 0)) return INFINITY;
      cost += search_.estimate(photo, cell);
    }
    return cost;
  }

  bool slide(int seam, float step) {
    const float start = grid_.seams[seam];
    float best = start;
    float least = cost_around(seam);
    const auto consider = [&](float position) {
      grid_.seams[seam] = position;
      const float cost = cost_around(seam);
      if (cost >= least) return;
      least = cost;
      best = position;
    };
    consider(start - step);
    consider(start + step);
    for (int other : facing_[seam])
      if (nearly_in_line(grid_.seams[other], start, card_side_)) consider(grid_.seams[other]);
    grid_.seams[seam] = best;
    return best != start;
  }

  const GridSearch& search_;
  Grid& grid_;
  float card_side_;
  std::vector<std::vector<int>> cells_, facing_;  // for each seam
};

// What a photo loses by a wedge at each of its sides, whatever its crop: what lies at the very edge of the photo.
Rect costs_of_wedges(const Problem& problem, int photo) {
  const float depth = problem.scene.rules.tilt / 2;
  const Rect whole{0, 0, 1, 1};
  const float whole_cost = price_upright_crop(problem, photo, whole, {});
  // The card could stand upright instead, so no wedge costs more than giving up its tilt.
  const float most = problem.scene.weights.tilt + problem.scene.weights.level_seam;
  const auto cost = [&](const Rect& hidden) {
    return lesser(price_upright_crop(problem, photo, whole, hidden) - whole_cost, most);
  };
  return {cost({depth, 0, 0, 0}), cost({0, depth, 0, 0}), cost({0, 0, depth, 0}), cost({0, 0, 0, depth})};
}

}  // namespace

GridSearch::GridSearch(std::shared_ptr<const Problem> problem, float hidden, Crew& crew)
    : problem_(std::move(problem)),
      hidden_{hidden, hidden, hidden, hidden},
      table_(scene().count * kShapes),
      edge_costs_(scene().count) {
  if (!scene().rules.may_crop) return;
  crew.for_each(scene().count, [&](size_t photo) {
    for (int k = 0; k < kShapes; ++k) {
      const float aspect = float(scene().photos[photo].aspect) * expf((k - kShapes / 2) * kShapeStep);
      table_[photo * kShapes + k] = best_crop(*problem_, int(photo), aspect, hidden_).cost;
    }
    if (!scene().rules.stay_inside && scene().rules.tilt > 0)
      edge_costs_[photo] = costs_of_wedges(*problem_, int(photo));
  });
}

void GridSearch::fit_seams(Grid& grid) const { SeamFitter(*this, grid).fit(); }

float GridSearch::price_seam(int photo, const Rect& cell, int next, const Rect& next_cell) const {
  const Rect& own = edge_costs_[photo];
  const Rect& theirs = edge_costs_[next];
  const float at_right =
      (cell.right == next_cell.left) * overlap(cell.top, cell.bottom, next_cell.top, next_cell.bottom);
  const float below = (cell.bottom == next_cell.top) * overlap(cell.left, cell.right, next_cell.left, next_cell.right);
  return (lesser(own.right, theirs.left) * at_right + lesser(own.bottom, theirs.top) * below) / scene().card_side;
}

float GridSearch::price_company(const int* photos, const Rect* cells, int count) const {
  const Scene& scene = this->scene();
  Terms weights = scene.weights;
  // A grid has no tilts yet.
  weights.level_seam = weights.parallel = 0;
  Rules rules = scene.rules;
  rules.tilt = 0;
  Terms costs{};
  Imbalance imbalance{};
  float total = 0;
  for (int i = 0; i < count; ++i) {
    imbalance.add(scene.rules, scene.colour_weights[photos[i]].channels, cells[i].centre_x(), cells[i].centre_y());
    const Neighbour own{cells[i], 0, 0, scene.photos[photos[i]].colour};
    // The neighbours are listed without a branch, since nobody could predict it.
    int16_t neighbours[kMaxCards];
    int found = 0;
    for (int j = 0; j < i; ++j) {
      neighbours[found] = int16_t(j);
      found += boxes_overlap(cells[i], cells[j], -2 * kSameSeam);
    }
    for (int j : Nearby{neighbours, found}) {
      total +=
          price_pair(weights, rules, scene.card_side, own, {cells[j], 0, 0, scene.photos[photos[j]].colour}, costs);
      if (scene.weights.level_seam > 0)
        total +=
            price_seam(photos[i], cells[i], photos[j], cells[j]) + price_seam(photos[j], cells[j], photos[i], cells[i]);
    }
  }
  // The colours of a part of the canvas say nothing about the balance of the whole.
  return count == scene.count ? total + imbalance.cost(weights, count) : total;
}

float GridSearch::price(const std::vector<Rect>& cells) const {
  const Scene& scene = this->scene();
  std::vector<int> photos(scene.count);
  std::iota(photos.begin(), photos.end(), 0);
  float total = price_company(photos.data(), cells.data(), scene.count);
  for (int photo : photos) {
    const Rect card = cells[photo].grown(-scene.rules.gap / 2);
    if (!(card.width() > 0 && card.height() > 0)) return INFINITY;
    const float aspect = card.width() / card.height();
    const Placing placing{quick_log(card.width() * card.height()), quick_log(aspect), card.centre_x(), card.centre_y()};
    Terms costs;
    total += price_placing(scene.weights, scene.rules, scene.photos[photo].wish, placing, costs);
    total += best_crop(*problem_, photo, aspect, hidden_).cost;
    total += price_edges(scene.rules, edge_costs_[photo], cells[photo]);
  }
  return total;
}

}  // namespace collage
