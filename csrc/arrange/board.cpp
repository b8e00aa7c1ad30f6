#include "arrange/board.h"

#include <algorithm>

namespace collage {
namespace {

bool same_place(const Pose& a, const Pose& b) {
  return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height && a.angle == b.angle;
}

bool same_crop(const Pose& a, const Pose& b) {
  constexpr double kRounding = 1e-9;
  return std::abs(a.photo_width - b.photo_width) + std::abs(a.crop_x - b.crop_x) + std::abs(a.crop_y - b.crop_y) <
         kRounding;
}

// About how far the edge of a card moves between two poses, at most.
float furthest_travel(const Pose& a, const Pose& b) {
  const double across = std::abs(a.x - b.x) + std::abs(a.width - b.width) / 2;
  const double down = std::abs(a.y - b.y) + std::abs(a.height - b.height) / 2;
  return float(greater(across, down) + std::abs(a.angle - b.angle) * greater(a.width, a.height) / 2);
}

}  // namespace

Board::Board(std::shared_ptr<const Problem> problem, std::vector<Pose> poses)
    : problem_(std::move(problem)), poses_(std::move(poses)) {
  const size_t count = poses_.size();
  plates_.resize(count);
  prices_.resize(count);
  outlines_.resize(count);
  nearby_.resize(count);
  everyone_.resize(count);
  std::iota(everyone_.begin(), everyone_.end(), int16_t(0));
  for (int card : everyone_) poses_[card] = moved(poses_[card], scene().photos[card], scene().rules, Move{});
  reprice();
}

VECTORISED static CardPrice price_one_card(const Scene& scene, const Plate* plates, int card, Nearby nearby) {
  return price_card(scene, plates, card, nearby);
}

VECTORISED static Outline trace_one_outline(const Rules& rules, const Plate* plates, int card, Nearby nearby) {
  return trace_outline(rules, plates, card, nearby);
}

void Board::reprice() {
  for (int card : everyone_) {
    plates_[card] = make_plate(poses_[card], scene().photos[card], scene().rules, card);
    nearby_[card].clear();
  }
  for (int card : everyone_) meet_neighbours(card);

  canvas_outline_ = trace_one_outline(scene().rules, plates(), kTheCanvas, everyone());
  blank_ = {};
  blank_.add(canvas_outline_);
  imbalance_ = {};
  cost_ = 0;
  for (int card : everyone_) {
    prices_[card] = price_one_card(scene(), plates(), card, nearby(card));
    outlines_[card] = trace_one_outline(scene().rules, plates(), card, nearby(card));
    blank_.add(outlines_[card]);
    imbalance_.add(scene().rules, scene().colour_weights[card].channels, float(poses_[card].x), float(poses_[card].y));
    Terms pairs{};
    cost_ += prices_[card].total + price_pairs(scene(), plates(), card, nearby(card), pairs) / 2;
  }
  cost_ += canvas_cost();
}

void Board::meet_neighbours(int card) {
  const Rect reach = plates_[card].bounds.grown(scene().rules.gap + 2 * kSameSeam);
  std::vector<int16_t>& known = nearby_[card];
  for (int16_t other : everyone_) {
    if (!boxes_overlap(reach, plates_[other].bounds, 0) || other == card) continue;
    if (std::find(known.begin(), known.end(), other) != known.end()) continue;
    known.push_back(other);
    nearby_[other].push_back(int16_t(card));
  }
}

void Board::set_strictness(float strictness) {
  cost_ -= canvas_cost();
  strictness_ = strictness;
  cost_ += canvas_cost();
}

float Board::blank_cost() const {
  Terms costs;
  return strictness_ * blank_.cost(scene().weights, scene().card_side, costs);
}

float Board::canvas_cost() const { return blank_cost() + imbalance_.cost(scene().weights, scene().count); }

float Board::attempt(int card, const Move& move, float least_gain) {
  begin_attempt();
  if (move.swap > 0) return end_attempt(swap_with_most_alike(card), least_gain);

  const Pose before = poses_[card];
  Pose pose = moved(before, scene().photos[card], scene().rules, move);
  if (move.layer != 0) pose.layer = layer_after(card, move.layer);
  const float blank_before = blank_cost();
  float gain = place(card, pose);

  constexpr float kWorthFilling = 0.3f;
  const float gain_but_for_blank = gain + blank_cost() - blank_before;
  if (gain < 0 && gain_but_for_blank > kWorthFilling && !scene().rules.stay_inside)
    gain += fill_in_behind(card, furthest_travel(before, pose), -gain);
  return end_attempt(gain, least_gain);
}

float Board::attempt(int card, const Pose& pose, float least_gain) {
  begin_attempt();
  return end_attempt(place(card, pose), least_gain);
}

void Board::begin_attempt() {
  journal_.cards.clear();
  journal_.prices.clear();
  journal_.outlines.clear();
  journal_.canvas_outline = canvas_outline_;
  journal_.blank = blank_;
  journal_.imbalance = imbalance_;
}

float Board::end_attempt(float gain, float least_gain) {
  if (gain > least_gain) {
    cost_ -= gain;
    return gain;
  }
  // Backwards, since a card may have changed more than once.
  for (auto saved = journal_.cards.rbegin(); saved != journal_.cards.rend(); ++saved) {
    const auto& [card, pose, plate] = *saved;
    poses_[card] = pose;
    plates_[card] = plate;
  }
  for (auto saved = journal_.prices.rbegin(); saved != journal_.prices.rend(); ++saved)
    prices_[saved->first] = saved->second;
  for (auto saved = journal_.outlines.rbegin(); saved != journal_.outlines.rend(); ++saved)
    outlines_[saved->first] = saved->second;
  canvas_outline_ = journal_.canvas_outline;
  blank_ = journal_.blank;
  imbalance_ = journal_.imbalance;
  return gain;
}

// Grows the sides that a card's move has laid bare, the barest first, until that has gained back `loss` or stops
// gaining.
float Board::fill_in_behind(int card, float distance, float loss) {
  constexpr int kMostSides = 3;
  const size_t retraced = journal_.outlines.size();
  float gain = 0;
  for (int filled = 0; filled < kMostSides && gain < loss; ++filled) {
    int barest = card, barest_side = 0;
    float most = 0;
    for (size_t k = 0; k < retraced; ++k) {
      const auto& [other, before] = journal_.outlines[k];
      for (int side = 0; side < kSides; ++side) {
        const float laid_bare = outlines_[other].exposed[side] - before.exposed[side];
        if (other == card || laid_bare <= most) continue;
        most = laid_bare;
        barest = other;
        barest_side = side;
      }
    }
    if (barest == card) break;
    const Pose& pose = poses_[barest];
    const Move growth = growing(barest_side, distance / float(std::sqrt(pose.width * pose.height)));
    const float own_gain = place(barest, moved(pose, scene().photos[barest], scene().rules, growth));
    gain += own_gain;
    if (own_gain < 0) break;
  }
  return gain;
}

float Board::place(int card, const Pose& pose) {
  const Scene& scene = this->scene();
  const bool changes_place = !same_place(pose, poses_[card]);
  const bool changes_layer = pose.layer != poses_[card].layer;
  if (!changes_place && !changes_layer && same_crop(pose, poses_[card])) return 0;
  ++moves_priced_;
  const Plate old_plate = plates_[card];
  journal_.cards.emplace_back(card, poses_[card], old_plate);
  poses_[card] = pose;

  Terms unused{};
  float gain = changes_place ? canvas_cost() + price_pairs(scene, plates(), card, nearby(card), unused) : 0;
  const auto reprice_card = [&](int k) {
    journal_.prices.emplace_back(k, prices_[k]);
    prices_[k] = price_one_card(scene, plates(), k, nearby(k));
    gain += journal_.prices.back().second.total - prices_[k].total;
  };
  const auto retrace = [&](int k, Outline& outline, Nearby others) {
    blank_.add(outline, -1);
    outline = trace_one_outline(scene.rules, plates(), k, others);
    blank_.add(outline);
  };
  const auto retrace_card = [&](int k) {
    journal_.outlines.emplace_back(k, outlines_[k]);
    retrace(k, outlines_[k], nearby(k));
  };

  plates_[card] = make_plate(pose, scene.photos[card], scene.rules, card);
  const Plate& plate = plates_[card];
  if (changes_place) meet_neighbours(card);
  reprice_card(card);

  for (int other : nearby_[card]) {
    const Plate& neighbour = plates_[other];
    if (!boxes_overlap(neighbour.bounds, old_plate.bounds) && !boxes_overlap(neighbour.bounds, plate.bounds)) continue;
    const bool was_below = neighbour.layer <= old_plate.layer;
    const bool is_below = neighbour.layer <= plate.layer;
    if ((changes_place || changes_layer || scene.rules.blends) && (was_below || is_below)) reprice_card(other);
    if (changes_place) retrace_card(other);
  }

  if (changes_place) {
    retrace_card(card);
    const Rect to_fill = area_to_fill(scene.rules);
    if (!lies_inside(old_plate.bounds, to_fill) || !lies_inside(plate.bounds, to_fill))
      retrace(kTheCanvas, canvas_outline_, everyone());
    imbalance_.add(scene.rules, scene.colour_weights[card].channels, plate.window.x - old_plate.window.x,
                   plate.window.y - old_plate.window.y);
    gain -= canvas_cost() + price_pairs(scene, plates(), card, nearby(card), unused);
  }

  return gain;
}

double Board::layer_after(int card, float amount) const {
  constexpr float kAllTheWay = 0.5f;
  constexpr double kJustPast = 0.25;
  const double direction = amount > 0 ? 1 : -1;
  double nearest = INFINITY, furthest = -1;
  for (int other : nearby_[card]) {
    const double distance = direction * (poses_[other].layer - poses_[card].layer);
    if (distance < 0 || !boxes_overlap(plates_[other].bounds, plates_[card].bounds)) continue;
    nearest = lesser(nearest, distance);
    furthest = greater(furthest, distance);
  }
  if (furthest < 0) return poses_[card].layer;
  return poses_[card].layer + direction * (kJustPast + (fabsf(amount) < kAllTheWay ? nearest : furthest));
}

float Board::swap_with_most_alike(int card) {
  const Pose own = poses_[card];
  int partner = card;
  double least_difference = INFINITY;
  for (int other : everyone_) {
    const double difference = std::abs(poses_[other].width - own.width) + std::abs(poses_[other].height - own.height);
    if (other == card || difference >= least_difference) continue;
    least_difference = difference;
    partner = other;
  }
  if (partner == card) return 0;

  const Pose theirs = poses_[partner];
  const float own_gain = place(card, in_place_of(own, scene().photos[card], theirs));
  return own_gain + place(partner, in_place_of(theirs, scene().photos[partner], own));
}

}  // namespace collage
