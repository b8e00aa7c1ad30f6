// One collage's scene, with the memory that it points to.
#pragma once

#include <vector>

#include "arrange/price.h"

namespace collage {

// A map's sum over everything above and to the left of each corner of its cells.
struct SummedMap {
  float sums[kMapSide + 1][kMapSide + 1];
  float across[kMapSide + 1], down[kMapSide + 1];  // the last row and the last column

  explicit SummedMap(const float* map) : sums{} {
    for (int row = 0; row < kMapSide; ++row) {
      float in_row = 0;
      for (int column = 0; column < kMapSide; ++column) {
        in_row += map[row * kMapSide + column];
        sums[row + 1][column + 1] = sums[row][column + 1] + in_row;
      }
    }
    for (int k = 0; k <= kMapSide; ++k) {
      across[k] = sums[kMapSide][k];
      down[k] = sums[k][kMapSide];
    }
  }

  float total() const { return across[kMapSide]; }

  // How a slight crop is best shared between two opposite sides: from 0, all off the right or the bottom, to 1.
  Point resting_place() const {
    constexpr int kEdgeCells = 2;
    const auto along = [](const float* running) {
      const float first = running[kEdgeCells];
      const float last = running[kMapSide] - running[kMapSide - kEdgeCells];
      return saturate(0.5f + (last - first) / (greater(first + last, 0.f) + 1));
    };
    return {along(across), along(down)};
  }

  float inside(const Rect& box) const {
    return up_to(box.right, box.bottom) - up_to(box.left, box.bottom) - up_to(box.right, box.top) +
           up_to(box.left, box.top);
  }

 private:
  float up_to(float x, float y) const {
    const Between column(x * kMapSide, kMapSide + 1);
    const Between row(y * kMapSide, kMapSide + 1);
    return row.mix(column.of(sums[row.first]), column.of(sums[row.first + 1]));
  }
};

class Problem {
 public:
  Problem(std::vector<Target> photos, std::vector<float> maps, std::vector<float> mask, const Rules& rules,
          const Terms& weights)
      : photos_(std::move(photos)), maps_(std::move(maps)), mask_(std::move(mask)), colour_weights_(photos_.size()) {
    const int count = int(photos_.size());
    const float card_side = std::sqrt(rules.width * rules.height / count);
    const float* shape = mask_.empty() ? nullptr : mask_.data();
    scene = {count, rules, weights, card_side, photos_.data(), maps_.data(), colour_weights_.data(), shape};
    for (int k = 0; k < count; ++k) summed_maps.emplace_back(scene.maps + k * kMapCells);
    weigh_colours();
  }
  Problem(const Problem&) = delete;

  Scene scene;
  std::vector<SummedMap> summed_maps;

 private:
  void weigh_colours() {
    float total_area = 0;
    for (const Target& photo : photos_) total_area += expf(photo.wish.log_area);
    const auto share = [&](const Target& photo) { return expf(photo.wish.log_area) / total_area; };
    for (int c = 0; c < 3; ++c) {
      float mean = 0;
      for (const Target& photo : photos_) mean += share(photo) * photo.colour[c];
      for (size_t k = 0; k < photos_.size(); ++k)
        colour_weights_[k].channels[c] = share(photos_[k]) * (photos_[k].colour[c] - mean);
    }
  }

  std::vector<Target> photos_;
  std::vector<float> maps_, mask_;
  std::vector<ColourWeight> colour_weights_;
};

}  // namespace collage
