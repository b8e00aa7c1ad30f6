// What the policy sees of each card. Costs are squeezed by asinh, since they range from hundredths to hundreds.
// The factors and limits below only bring each feature to a range of about -2 to 2.
#include <algorithm>

#include "arrange/board.h"

namespace collage {
namespace {

float squeezed(float cost) {
  constexpr float kSmallCost = 0.1f;
  const float x = fabsf(cost) / kSmallCost;
  return copysignf(quick_log(x + sqrtf(x * x + 1)), cost) / 3;
}

// The side of a rectangle that a point is nearest to, given in shares of its half size from its centre.
int nearest_side(float u, float v) {
  if (fabsf(u) > fabsf(v)) return u < 0 ? kLeft : kRight;
  return v < 0 ? kTop : kBottom;
}

void see_gains(Board& board, int card, const Move& probes, CardFeatures& features) {
  for (int kind = 0; kind < Move::kKinds; ++kind) {
    if (probes[kind] == 0) continue;
    Move move{};
    move[kind] = probes[kind];
    features.gain_forward[kind] = squeezed(board.probe(card, move));
    move[kind] = -probes[kind];
    features.gain_backward[kind] = squeezed(board.probe(card, move));
  }
}

VECTORISED void see_hidden_importance(const Board& board, int card, CardFeatures& features) {
  const OpenCells cells =
      open_cells(board.scene(), board.plates(), card, board.nearby(card), board.plates()[card].crop);
  const float* map = board.scene().maps + card * kMapCells;
  float by_column[kMapSide] = {}, by_row[kMapSide] = {};
  for (int row = 0; row < kMapSide; ++row)
    for (int column = 0; column < kMapSide; ++column) {
      const float hidden = (1 - cells.at(row * kMapSide + column)) * map[row * kMapSide + column];
      by_column[column] += hidden;
      by_row[row] += hidden;
    }
  constexpr int kThird = kMapSide / 3;
  const float* thirds[kSides] = {by_column, by_row, by_column + 2 * kThird, by_row + 2 * kThird};
  for (int side = 0; side < kSides; ++side)
    features.hidden_importance[side] = squeezed(std::accumulate(thirds[side], thirds[side] + kThird, 0.f));
}

void see_neighbours(const Board& board, int card, CardFeatures& features, float* covering) {
  const Tilted& window = board.plates()[card].window;
  int above = 0;
  for (int other : board.nearby(card)) {
    if (!covers(board.plates(), other, card)) continue;
    const Tilted& cover = board.plates()[other].framed;
    const Point depth = overlap_along_axes(window, cover);
    const float across = saturate(depth.x / (2 * window.half_width));
    const float down = saturate(depth.y / (2 * window.half_height));
    const Point at = window.to_own({cover.x, cover.y});
    const int side =
        nearest_side(at.x / (window.half_width + cover.half_width), at.y / (window.half_height + cover.half_height));
    features.covered[side] = greater(features.covered[side], 4 * lesser(across, down));
    covering[other] = across * down;
    ++above;
  }
  features.height_in_pile = 1 - lesser(above / 2.f, 2.f);
}

void see_card(const Board& board, int card, CardFeatures& features) {
  const Scene& scene = board.scene();
  const Plate& plate = board.plates()[card];
  const Pose& pose = board.poses()[card];
  const float side_length = float(std::sqrt(pose.width * pose.height));
  const Rect bounds = plate.bounds;
  const float past_canvas[kSides] = {-bounds.left, -bounds.top, bounds.right - scene.rules.width,
                                     bounds.bottom - scene.rules.height};
  const float past_crop[kSides] = {plate.crop.left, plate.crop.top, 1 - plate.crop.right, 1 - plate.crop.bottom};
  for (int side = 0; side < kSides; ++side) {
    features.off_canvas[side] = clamp(6 * past_canvas[side] / side_length, -1.f, 2.f);
    features.blank[side] = lesser(3 * board.outline(card).exposed[side] / side_length, 2.f);
    features.spare_photo[side] = clamp(12 * past_crop[side], -1.f, 1.f);
  }

  const CardPrice& price = board.price(card);
  const Target& photo = scene.photos[card];
  features.cut = squeezed(price.costs.cut);
  features.extension = squeezed(price.costs.extension);
  features.area_bounds = squeezed(price.costs.area_bounds);
  features.buried = squeezed(price.costs.buried);
  features.tilt_cost = squeezed(price.costs.tilt);
  features.outside = squeezed(price.costs.outside);
  features.log_aspect = clamp(quick_log(float(pose.width / pose.height)), -2.f, 2.f);
  features.log_area_over_wish =
      clamp(2 * (quick_log(price.visible_area) - photo.wish.log_area - scene.rules.log_area_scale), -2.f, 2.f);
  features.angle = clamp(10 * plate.angle, -2.f, 2.f);
  features.crop_size = lesser(4 * (float(crop_size(pose, photo)) - 1), 2.f);
}

}  // namespace

void observe(Board& board, const Move& probes, CardFeatures* features, float* covering, Crew& crew) {
  const int count = board.scene().count;
  board.reprice();
  std::fill_n(covering, size_t(count) * count, 0.f);

  // Each share of the cards is probed on a copy. Their number is fixed, so the result does not depend on the threads.
  constexpr int kMostShares = 16;
  const int shares = lesser(count, kMostShares);
  std::atomic<long> moves_priced{0};
  crew.for_each(shares, [&](size_t share) {
    Board copy = board;
    for (int card = int(share); card < count; card += shares) {
      features[card] = {};
      see_gains(copy, card, probes, features[card]);
      see_hidden_importance(copy, card, features[card]);
      see_neighbours(copy, card, features[card], covering + size_t(card) * count);
      see_card(copy, card, features[card]);
    }
    moves_priced += copy.moves_priced() - board.moves_priced();
  });
  board.count_moves(moves_priced);
}

}  // namespace collage
