// At each zoom, the crop's two axes are searched apart, which is quick. The objective then chooses among the zooms.
#include "arrange/crops.h"

namespace collage {
namespace {

constexpr int kZooms = 5;
constexpr int kStarts = 16;

// One axis of a photo, as the search for a crop sees it.
struct Axis {
  const float* sums;  // running sums of the importance
  const float *kept_low, *kept_high;
  float hidden_low, hidden_high;

  // The least length of a crop whose visible part holds all the kept boxes, and where that part starts.
  float first_kept = 1, last_kept = 0;
  float needed() const { return (last_kept - first_kept) / (1 - hidden_low - hidden_high); }
};

// The places where a crop of one length may start along an axis, and what each would lose.
struct Starts {
  float length;
  float at[kStarts];
  float loss[kStarts];

  Starts(const Terms& weights, const KeptBoxes& kept, const Axis& axis, float length) : length(length) {
    const float before = length * axis.hidden_low;
    const float until = length * (1 - axis.hidden_high);
    for (int k = 0; k < kStarts; ++k) at[k] = (1 - length) * k * (1.f / (kStarts - 1));
    if (kept.weight[0] > 0) {
      // The kept boxes may fit at only one place, so the nearest start moves there.
      const float centred = (axis.first_kept + axis.last_kept - before - until) / 2;
      const float share = saturate(centred / (fabsf(1 - length) > 1e-6f ? 1 - length : 1));
      at[clamp(int(share * (kStarts - 1) + 0.5f), 1, kStarts - 2)] = share * (1 - length);
    }
    for (int k = 0; k < kStarts; ++k) {
      const float shown = Between((at[k] + until) * kMapSide, kMapSide + 1).of(axis.sums) -
                          Between((at[k] + before) * kMapSide, kMapSide + 1).of(axis.sums);
      loss[k] = -weights.importance * shown;
    }
    for (int box = 0; box < kMaxKeptBoxes && kept.weight[box] > 0; ++box) {
      const float low = axis.kept_low[box];
      const float high = axis.kept_high[box];
      for (int k = 0; k < kStarts; ++k) {
        const float depth = (positive(at[k] + before - low) + positive(high - at[k] - until)) / (high - low);
        loss[k] += weights.cut * kept.weight[box] * visible_fault(depth);
      }
    }
  }

  // `scores` has the crop's weighted score at each position of the lattice.
  float best(const float* scores) const {
    float costs[kStarts];
    for (int k = 0; k < kStarts; ++k) costs[k] = loss[k] - crop_position_entry(at[k], length).of(scores);
    int best = kStarts / 2;
    for (int k = 0; k < kStarts; ++k) best = costs[k] < costs[best] ? k : best;
    // Nothing tells the starts apart in a plain photo, and then the middle looks best.
    const bool is_flat = costs[0] - costs[best] < 1e-5f && costs[kStarts - 1] - costs[best] < 1e-5f;
    return is_flat ? (1 - length) / 2 : at[best];
  }
};

Rect best_position(const Terms& weights, const Target& photo, const Starts& across, const Starts& down) {
  const Between height = crop_size_entry(down.length);
  const Between width = crop_size_entry(across.length);
  float by_y[kCropPositions][kCropPositions], by_x[kCropPositions][kCropPositions];
  for (int y = 0; y < kCropPositions; ++y)
    for (int x = 0; x < kCropPositions; ++x) {
      const auto at_height = [&](int entry) {
        return width.mix(photo.crop_scores[entry][y][width.first][x], photo.crop_scores[entry][y][width.first + 1][x]);
      };
      by_y[y][x] = by_x[x][y] = weights.composition * height.mix(at_height(height.first), at_height(height.first + 1));
    }

  const auto best_given = [](const Starts& own, const Starts& other, float other_start, const auto& scores) {
    const Between position = crop_position_entry(other_start, other.length);
    float line[kCropPositions];
    for (int k = 0; k < kCropPositions; ++k)
      line[k] = position.mix(scores[position.first][k], scores[position.first + 1][k]);
    return own.best(line);
  };
  const float first_top = down.best(by_x[kCropPositions / 2]);
  const float left = best_given(across, down, first_top, by_y);
  const float top = best_given(down, across, left, by_x);
  return {left, top, left + across.length, top + down.length};
}

}  // namespace

float price_upright_crop(const Problem& problem, int index, const Rect& crop, const Rect& hidden) {
  const Terms& weights = problem.scene.weights;
  const Target& photo = problem.scene.photos[index];
  const SummedMap& map = problem.summed_maps[index];
  const Rect shown{crop.left + hidden.left * crop.width(), crop.top + hidden.top * crop.height(),
                   crop.right - hidden.right * crop.width(), crop.bottom - hidden.bottom * crop.height()};
  Terms costs;
  float cost = price_crop(weights, photo, crop, shown, costs) + weights.importance * (map.total() - map.inside(shown));
  for (int k = 0; k < kMaxKeptBoxes && photo.kept.weight[k] > 0; ++k)
    cost += weights.cut * photo.kept.weight[k] * visible_fault(depth_outside(kept_box(photo.kept, k), shown));
  return cost;
}

VECTORISED Crop best_crop(const Problem& problem, int index, float card_aspect, const Rect& hidden) {
  const Terms& weights = problem.scene.weights;
  const Target& photo = problem.scene.photos[index];
  const KeptBoxes& kept = photo.kept;
  Axis across{problem.summed_maps[index].across, kept.left, kept.right, hidden.left, hidden.right};
  Axis down{problem.summed_maps[index].down, kept.top, kept.bottom, hidden.top, hidden.bottom};
  for (int k = 0; k < kMaxKeptBoxes && kept.weight[k] > 0; ++k)
    for (Axis* axis : {&across, &down}) {
      axis->first_kept = lesser(axis->first_kept, axis->kept_low[k]);
      axis->last_kept = greater(axis->last_kept, axis->kept_high[k]);
    }

  // At a zoom of 1, the crop is the largest that the photo holds.
  const float shape = float(card_aspect / photo.aspect);
  const float widest = lesser(shape, 1.f);
  const float tallest = lesser(1 / shape, 1.f);
  Crop best{{}, INFINITY};
  const auto try_zoom = [&](float zoom) {
    const Rect box = best_position(weights, photo, Starts(weights, kept, across, widest * zoom),
                                   Starts(weights, kept, down, tallest * zoom));
    const float cost = price_upright_crop(problem, index, box, hidden);
    const bool is_better = cost < best.cost;
    if (is_better) best = {box, cost};
    return is_better;
  };

  // Once zooming in starts to cut what matters, more of it will not help.
  constexpr int kMostFailures = 2;
  const int zooms = photo.least_zoom < 1 ? kZooms : 1;
  for (int k = 0, failures = 0; k < zooms && failures < kMostFailures; ++k)
    failures += !try_zoom(1 - (1 - photo.least_zoom) * k / (kZooms - 1));

  const float zoom_for_kept = greater(across.needed() / widest, down.needed() / tallest);
  if (problem.scene.rules.may_extend && photo.may_extend && zoom_for_kept > 1) {
    // Once a fill is needed anyway, a little more of it gives the people room.
    const float whole_photo = greater(zoom_for_kept, 1 / lesser(widest, tallest));
    for (float room : {1.f, 1.1f, 1.25f}) try_zoom(lesser(zoom_for_kept * room, whole_photo));
  }
  return best;
}

float fit_crop(const Problem& problem, int photo, const Rect& hidden, Pose& pose) {
  const Crop crop = best_crop(problem, photo, float(pose.width / pose.height), hidden);
  pose.photo_width = pose.width / crop.box.width();
  pose.crop_x = crop.box.centre_x();
  pose.crop_y = crop.box.centre_y();
  return crop.cost;
}

}  // namespace collage
