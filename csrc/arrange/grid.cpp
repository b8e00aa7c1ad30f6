#include "arrange/grid.h"

#include <vector>

namespace collage {
namespace {

// Two seams that end on opposite sides of a third look like a mistake when they almost line up.
constexpr float kNearMissCost = 0.6f, kNearMissReach = 0.11f;  // the reach is in sides of an average cell

class SeamFitter {
 public:
  SeamFitter(const Wish* wishes, const Sides* sides, int count, float* seams)
      : wishes_(wishes),
        sides_(sides),
        count_(count),
        seams_(seams),
        canvas_{seams[2], seams[3]},
        unit_(std::sqrt(canvas_.width * canvas_.height / count)),
        cells_(count + 3),
        facing_(count + 3) {
    for (int i = 0; i < count; ++i) {
      const Sides a = sides[i];
      for (int seam : {a.left, a.top, a.right, a.bottom}) cells_[seam].push_back(i);
      for (int j = 0; j < count; ++j) {
        const Sides b = sides[j];
        const Cell mine = cell(i), theirs = cell(j);
        if (a.right == b.left && mine.top <= theirs.bottom && theirs.top <= mine.bottom) face(a.bottom, b.bottom);
        if (a.bottom == b.top && mine.left <= theirs.right && theirs.left <= mine.right) face(a.right, b.right);
      }
    }
  }

  Cell cell(int i) const {
    return {seams_[sides_[i].left], seams_[sides_[i].top], seams_[sides_[i].right], seams_[sides_[i].bottom]};
  }

  void fit() {
    for (float step = 0.16f * unit_; step > 0.004f * unit_; step /= 2)
      for (int pass = 0, moved = 1; pass < 6 && moved; ++pass) {
        moved = 0;
        for (int seam = 4; seam < count_ + 3; ++seam) moved += slide(seam, step);
      }
  }

  float near_miss_cost(int seam) const {
    float cost = 0;
    for (int other : facing_[seam]) {
      const float apart = fabsf(seams_[seam] - seams_[other]);
      cost += apart > 0 && apart < kNearMissReach * unit_ ? kNearMissCost : 0;
    }
    return cost;
  }

 private:
  void face(int seam, int other) {
    if (seam == other || seam < 4 || other < 4) return;
    facing_[seam].push_back(other);
    facing_[other].push_back(seam);
  }

  float cost_around(int seam) const {
    float cost = near_miss_cost(seam);
    for (int i : cells_[seam]) {
      const Cell box = cell(i);
      if (!(box.right > box.left && box.bottom > box.top)) return INFINITY;
      cost += cell_cost(wishes_[i], box, canvas_);
    }
    return cost;
  }

  bool slide(int seam, float step) {
    const float start = seams_[seam];
    float best = start, least = cost_around(seam);
    const auto consider = [&](float position) {
      seams_[seam] = position;
      const float cost = cost_around(seam);
      if (cost < least) least = cost, best = position;
    };
    consider(start - step);
    consider(start + step);
    for (int other : facing_[seam])
      if (fabsf(seams_[other] - start) < kNearMissReach * unit_) consider(seams_[other]);
    seams_[seam] = best;
    return best != start;
  }

  const Wish* wishes_;
  const Sides* sides_;
  int count_;
  float* seams_;
  Canvas canvas_;
  float unit_;
  std::vector<std::vector<int>> cells_, facing_;  // for each seam
};

}  // namespace

float add_company_costs(const Wish* const* wishes, const Cell* cells, int count, float* costs) {
  constexpr float kAlike = 0.25f, kAlikeWithin = 0.22f, kLopsided = 25.f;
  float area = 0, mean[3] = {}, middle_x = 0, middle_y = 0;
  Cell all = cells[0];
  for (int i = 0; i < count; ++i) {
    const Cell a = cells[i];
    const float size = (a.right - a.left) * (a.bottom - a.top);
    area += size;
    for (int c = 0; c < 3; ++c) mean[c] += size * wishes[i]->colour[c];
    all = {lesser(all.left, a.left), lesser(all.top, a.top), greater(all.right, a.right),
           greater(all.bottom, a.bottom)};
  }
  middle_x = all.left + all.right, middle_y = all.top + all.bottom;
  const float per_unit = std::sqrt(count / area);
  float total = 0, lean_x[3] = {}, lean_y[3] = {};
  for (int i = 0; i < count; ++i) {
    const Cell a = cells[i];
    for (int c = 0; c < 3; ++c) {
      const float weight = (a.right - a.left) * (a.bottom - a.top) / area * (wishes[i]->colour[c] - mean[c] / area);
      lean_x[c] += weight * (a.left + a.right - middle_x) / (all.right - all.left);
      lean_y[c] += weight * (a.top + a.bottom - middle_y) / (all.bottom - all.top);
    }
    for (int j = 0; j < count; ++j) {
      const Cell b = cells[j];
      if (a.right != b.left && a.bottom != b.top) continue;
      const float shared =
          a.right == b.left ? overlap(a.top, a.bottom, b.top, b.bottom) : overlap(a.left, a.right, b.left, b.right);
      float apart = 0;
      for (int c = 0; c < 3; ++c) {
        const float difference = wishes[i]->colour[c] - wishes[j]->colour[c];
        apart += difference * difference;
      }
      const float cost = kAlike * shared * per_unit * greater(1 - std::sqrt(apart) / kAlikeWithin, 0.f);
      costs[i] += cost / 2, costs[j] += cost / 2, total += cost;
    }
  }
  float lopsided = 0;
  for (int c = 0; c < 3; ++c) lopsided += kLopsided * (lean_x[c] * lean_x[c] + lean_y[c] * lean_y[c]);
  for (int i = 0; i < count; ++i) costs[i] += lopsided;
  return total + count * lopsided;
}

float fit_seams(const Wish* wishes, const Sides* sides, int count, float* seams, float* costs) {
  SeamFitter fitter(wishes, sides, count, seams);
  fitter.fit();
  std::vector<Cell> cells(count);
  std::vector<const Wish*> order(count);
  float total = 0;
  for (int i = 0; i < count; ++i) {
    const Cell cell = cells[i] = fitter.cell(i);
    order[i] = &wishes[i];
    const float log_width = quick_log(cell.right - cell.left), log_height = quick_log(cell.bottom - cell.top);
    costs[i] = place_cost(wishes[i], cell, {seams[2], seams[3]}, log_width, log_height) +
               (fitter.near_miss_cost(sides[i].right) + fitter.near_miss_cost(sides[i].bottom)) / 2;
    total += costs[i] + crop_cost(wishes[i], wishes[i].crop_costs, 0, log_width - log_height);
  }
  return total + add_company_costs(order.data(), cells.data(), count, costs);
}

}  // namespace collage
