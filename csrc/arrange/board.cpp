#include "arrange/board.h"

#include <algorithm>
#include <utility>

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

void add_once(std::vector<int>& cards, int card) {
  if (std::find(cards.begin(), cards.end(), card) == cards.end()) cards.push_back(card);
}

}  // namespace

Board::Board(std::shared_ptr<const Problem> problem, std::vector<Pose> poses, const std::vector<Rect>& cells)
    : problem_(std::move(problem)), poses_(std::move(poses)) {
  const size_t count = poses_.size();
  plates_.resize(count);
  prices_.resize(count);
  outlines_.resize(count);
  nearby_.resize(count);
  everyone_.resize(count);
  std::iota(everyone_.begin(), everyone_.end(), int16_t(0));
  for (int card : everyone_) poses_[card] = moved(poses_[card], scene().photos[card], scene().rules, Move{});
  if (!cells.empty()) {
    junctions_.emplace(scene().rules, cells);
    for (int card : everyone_) poses_[card] = around_junctions(card, poses_[card]);
  }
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

  blank_ = {};
  if (!junctions_) {
    canvas_outline_ = trace_one_outline(scene().rules, plates(), kTheCanvas, everyone());
    blank_.add(canvas_outline_);
    for (int card : everyone_) {
      outlines_[card] = trace_one_outline(scene().rules, plates(), card, nearby(card));
      blank_.add(outlines_[card]);
    }
  }

  imbalance_ = {};
  cost_ = 0;
  for (int card : everyone_) {
    prices_[card] = price_one_card(scene(), plates(), card, nearby(card));
    imbalance_.add(scene().rules, scene().colour_weights[card].channels, float(poses_[card].x), float(poses_[card].y));
    Terms pairs{};
    cost_ += prices_[card].total + price_pairs(scene(), plates(), card, nearby(card), pairs) / 2;
  }
  canvas_cost_ = canvas_cost();
  cost_ += canvas_cost_;
}

void Board::meet_neighbours(int card) {
  const Rect reach =
      plates_[card].bounds.grown(scene().rules.gap + scene().rules.tilt * scene().card_side + 2 * kSameSeam);
  std::vector<int16_t>& known = nearby_[card];
  for (int16_t other : everyone_) {
    if (!boxes_overlap(reach, plates_[other].bounds, 0) || other == card) continue;
    if (std::find(known.begin(), known.end(), other) != known.end()) continue;
    known.push_back(other);
    nearby_[other].push_back(int16_t(card));
  }
}

float Board::blank_cost() const {
  Terms costs;
  return blank_.cost(scene().weights, scene().card_side, costs);
}

float Board::canvas_cost() const { return blank_cost() + imbalance_.cost(scene().weights, scene().count); }

float Board::attempt(int card, const Move& move, float least_gain) {
  begin_attempt();
  if (move.swap > 0) return end_attempt(swap_with_most_alike(card), least_gain);
  return end_attempt(junctions_ ? move_held_card(card, move) : move_loose_card(card, move), least_gain);
}

float Board::move_loose_card(int card, const Move& move) {
  const Pose before = poses_[card];
  Pose pose = moved(before, scene().photos[card], scene().rules, move);
  if (move.layer != 0) pose.layer = layer_after(card, move.layer);
  const float blank_before = blank_cost();
  float gain = place(card, pose);

  constexpr float kWorthFilling = 0.3f;
  const float gain_but_for_blank = gain + blank_cost() - blank_before;
  if (gain < 0 && gain_but_for_blank > kWorthFilling && !scene().rules.stay_inside)
    gain += fill_in_behind(card, furthest_travel(before, pose), -gain);
  return gain;
}

float Board::move_held_card(int card, const Move& move) {
  const Target& photo = scene().photos[card];
  Pose pose = poses_[card];
  if (move.layer != 0) pose.layer = layer_after(card, move.layer);

  // The junctions turn with a tilt, and stay under a lean.
  Move leaning{};
  leaning.lean = move.lean;
  leaning.mirror = lesser(move.mirror, 0.f);
  const double leaned_angle = turned(pose.angle, leaning);
  pose.angle = turned(pose.angle, move);
  junctions_->drag(card, plates_[card].window, move, float(pose.angle - leaned_angle));

  pose = around_junctions(card, pose);
  move_crop(pose, photo, scene().rules, move, crop_size(pose, photo));
  put(card, pose);
  dragged_cards_.clear();
  junctions_->for_each_dragged_card([&](int other) { add_once(dragged_cards_, other); });
  for (int other : dragged_cards_)
    if (other != card) put(other, around_junctions(other, poses_[other]));
  return price_changes();
}

Pose Board::around_junctions(int card, const Pose& pose) const {
  const Tilted window = junctions_->window(card, float(pose.angle));
  const bool stays = window.x == pose.x && window.y == pose.y && 2 * window.half_width == pose.width &&
                     2 * window.half_height == pose.height;
  return stays ? pose : in_window(pose, scene().photos[card], window, problem_->summed_maps[card].resting_place());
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
  journal_.canvas_cost = canvas_cost_;
}

float Board::end_attempt(float gain, float least_gain) {
  if (gain > least_gain) {
    cost_ -= gain;
    if (junctions_) junctions_->commit();
    return gain;
  }
  if (junctions_) junctions_->roll_back();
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
  canvas_cost_ = journal_.canvas_cost;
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
  put(card, pose);
  return price_changes();
}

void Board::put(int card, const Pose& pose) {
  const Scene& scene = this->scene();
  const bool changes_place = !same_place(pose, poses_[card]);
  const bool changes_cover = changes_place || pose.layer != poses_[card].layer;
  if (!changes_cover && same_crop(pose, poses_[card])) return;
  const Plate old_plate = plates_[card];
  journal_.cards.emplace_back(card, poses_[card], old_plate);
  poses_[card] = pose;

  Terms unused{};
  if (changes_cover) changes_.gain += price_pairs(scene, plates(), card, nearby(card), unused);
  plates_[card] = make_plate(pose, scene.photos[card], scene.rules, card);
  const Plate& plate = plates_[card];
  if (changes_place) meet_neighbours(card);
  if (changes_cover) changes_.gain -= price_pairs(scene, plates(), card, nearby(card), unused);
  imbalance_.add(scene.rules, scene.colour_weights[card].channels, plate.window.x - old_plate.window.x,
                 plate.window.y - old_plate.window.y);

  const bool changes_blank = changes_place && !junctions_;
  add_once(changes_.to_reprice, card);
  for (int other : nearby_[card]) {
    const Plate& neighbour = plates_[other];
    if (!boxes_overlap(neighbour.bounds, old_plate.bounds) && !boxes_overlap(neighbour.bounds, plate.bounds)) continue;
    const bool was_or_is_below = neighbour.layer <= greater(old_plate.layer, plate.layer);
    if ((changes_cover || scene.rules.blends) && was_or_is_below) add_once(changes_.to_reprice, other);
    if (changes_blank) add_once(changes_.to_retrace, other);
  }
  if (changes_blank) {
    add_once(changes_.to_retrace, card);
    const Rect to_fill = area_to_fill(scene.rules);
    changes_.touches_the_edge |= !lies_inside(old_plate.bounds, to_fill) || !lies_inside(plate.bounds, to_fill);
  }
}

float Board::price_changes() {
  if (changes_.to_reprice.empty()) return 0;
  ++moves_priced_;
  float gain = changes_.gain;
  for (int card : changes_.to_reprice) {
    journal_.prices.emplace_back(card, prices_[card]);
    prices_[card] = price_one_card(scene(), plates(), card, nearby(card));
    gain += journal_.prices.back().second.total - prices_[card].total;
  }

  const auto retrace = [&](int card, Outline& outline, Nearby others) {
    blank_.add(outline, -1);
    outline = trace_one_outline(scene().rules, plates(), card, others);
    blank_.add(outline);
  };
  for (int card : changes_.to_retrace) {
    journal_.outlines.emplace_back(card, outlines_[card]);
    retrace(card, outlines_[card], nearby(card));
  }
  if (changes_.touches_the_edge) retrace(kTheCanvas, canvas_outline_, everyone());

  const float canvas_cost_before = std::exchange(canvas_cost_, canvas_cost());
  changes_.to_reprice.clear();
  changes_.to_retrace.clear();
  changes_.touches_the_edge = false;
  changes_.gain = 0;
  return gain + canvas_cost_before - canvas_cost_;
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
  if (junctions_) junctions_->exchange_cells(card, partner);
  put(card, in_place_of(own, scene().photos[card], theirs));
  put(partner, in_place_of(theirs, scene().photos[partner], own));
  return price_changes();
}

}  // namespace collage
