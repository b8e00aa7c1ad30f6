// What a search leaves undone is mended here: the last holes, and the last covered faces and focus boxes.
#include "arrange/board.h"

namespace collage {
namespace {

// The cards as they are drawn: without the spare overlap that the objective asks for.
struct DrawnCards {
  Rules rules;
  std::vector<Plate> plates;
  std::vector<int16_t> everyone;

  explicit DrawnCards(const Board& board) : rules(board.scene().rules), everyone(board.scene().count) {
    constexpr float kOverlapNeeded = 0.15f;  // of that which the objective asks for
    rules.overlap *= kOverlapNeeded;
    std::iota(everyone.begin(), everyone.end(), int16_t(0));
    for (int card : everyone)
      plates.push_back(make_plate(board.poses()[card], board.scene().photos[card], rules, card));
  }

  Outline outline(int card) const {
    return trace_outline(rules, plates.data(), card, {everyone.data(), int(everyone.size())});
  }
};

}  // namespace

void close_holes(Board& board) {
  constexpr int kMostRounds = 60;
  constexpr float kFirstStep = 0.01f, kStepGrowth = 1.15f, kLargestStep = 0.3f;
  const int count = board.scene().count;
  float step = kFirstStep;
  for (int round = 0; round < kMostRounds; ++round, step = lesser(step * kStepGrowth, kLargestStep)) {
    // Each card at a hole offers to grow over it. The cheapest does so, and no neighbour of it in the same round.
    struct Offer {
      int side = -1;
      float gain = -INFINITY;
    };
    std::vector<Offer> offers(count);
    const DrawnCards drawn(board);
    bool has_hole = false;
    for (int card = 0; card < count; ++card) {
      const Outline outline = drawn.outline(card);
      for (int side = 0; side < kSides; ++side) {
        if (outline.exposed[side] <= 0) continue;
        has_hole = true;
        const float gain = board.probe(card, growing(side, step)) / outline.exposed[side];
        if (gain > offers[card].gain) offers[card] = {side, gain};
      }
    }
    if (!has_hole) return;
    for (int card = 0; card < count; ++card) {
      bool is_cheapest = offers[card].side >= 0;
      for (int other : board.nearby(card)) is_cheapest &= offers[other].gain <= offers[card].gain;
      if (is_cheapest) board.attempt(card, growing(offers[card].side, step), -INFINITY);
    }
  }
}

// Tries ever wider crops, at many positions, until one shows all the kept boxes. Only the crop changes, so no hole
// opens.
void uncover_kept_boxes(Board& board, int card) {
  constexpr int kMostZooms = 60, kPositions = 9;
  constexpr double kZoomStep = 1.03;
  const Scene& scene = board.scene();
  const Target& photo = scene.photos[card];
  std::vector<Plate> plates(board.plates(), board.plates() + scene.count);
  const double largest_crop = photo.may_extend ? INFINITY : 1;

  Pose pose = board.poses()[card];
  Pose best = pose;
  CardPrice best_price = board.price(card);
  for (int zoom = 0; zoom < kMostZooms && best_price.costs.cut > 0; ++zoom, pose.photo_width /= kZoomStep) {
    settle_crop(pose, photo, largest_crop);
    const Rect crop = crop_of(pose, photo);
    for (int row = 0; row < kPositions; ++row)
      for (int column = 0; column < kPositions; ++column) {
        pose.crop_x = 0.5 + (1 - crop.width()) * (column / (kPositions - 1.0) - 0.5);
        pose.crop_y = 0.5 + (1 - crop.height()) * (row / (kPositions - 1.0) - 0.5);
        plates[card] = make_plate(pose, photo, scene.rules, card);
        const CardPrice price = price_card(scene, plates.data(), card, board.nearby(card));
        const bool is_whole = price.costs.cut == 0;
        const bool is_better = is_whole == (best_price.costs.cut == 0) ? price.total < best_price.total : is_whole;
        if (!is_better) continue;
        best = pose;
        best_price = price;
      }
  }
  board.attempt(card, best, -INFINITY);
}

}  // namespace collage
