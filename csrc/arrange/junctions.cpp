#include "arrange/junctions.h"

#include <algorithm>
#include <numeric>

namespace collage {
namespace {

std::vector<Point> corners_of(const std::vector<Rect>& cells) {
  std::vector<Point> corners;
  for (const Rect& cell : cells)
    for (float x : {cell.left, cell.right})
      for (float y : {cell.top, cell.bottom}) {
        const auto is_same = [&](Point known) { return known.x == x && known.y == y; };
        if (std::none_of(corners.begin(), corners.end(), is_same)) corners.push_back({x, y});
      }
  return corners;
}

Rect grown_to(const Rect& box, Point point) {
  return {lesser(box.left, point.x), lesser(box.top, point.y), greater(box.right, point.x),
          greater(box.bottom, point.y)};
}

Point clamped(Point point, const Rect& range) {
  return {clamp(point.x, range.left, range.right), clamp(point.y, range.top, range.bottom)};
}

constexpr Rect kNothing{INFINITY, INFINITY, -INFINITY, -INFINITY};

}  // namespace

Junctions::Junctions(const Rules& rules, const std::vector<Rect>& cells)
    : points_(corners_of(cells)), cell_of_(cells.size()) {
  std::iota(cell_of_.begin(), cell_of_.end(), 0);
  card_in_ = cell_of_;

  Mesh mesh;
  mesh.reach = solid_inset(rules) + 2 * kMostJitter;
  mesh.holds.resize(cells.size());
  mesh.cells_at.resize(points_.size());
  const Rect grid = std::accumulate(points_.begin(), points_.end(), kNothing, grown_to);
  const Rect to_fill = area_to_fill(rules);
  for (int junction = 0; junction < int(points_.size()); ++junction) {
    const auto [x, y] = points_[junction];
    for (int cell : cell_of_) {
      const Rect& box = cells[cell];
      if (!lies_inside({x, y, x, y}, box)) continue;
      mesh.holds[cell].push_back({junction, {x == box.left, y == box.top, x == box.right, y == box.bottom}});
      mesh.cells_at[junction].push_back(cell);
    }

    Rect range = to_fill;
    if (x == grid.left) range.right = range.left;
    if (x == grid.right) range.left = range.right;
    if (y == grid.top) range.bottom = range.top;
    if (y == grid.bottom) range.top = range.bottom;
    mesh.ranges.push_back(range);
    points_[junction] = clamped({x, y}, range);
  }
  mesh_ = std::make_shared<const Mesh>(std::move(mesh));
}

void Junctions::drag(int card, const Tilted& window, const Move& move, float turn) {
  const float side = 2 * sqrtf(window.half_width * window.half_height);
  for (const auto& [junction, is_on] : mesh_->holds[cell_of_[card]]) {
    const Point before = points_[junction];
    const Point own = window.to_own(before);
    const Point share{own.x / window.half_width, own.y / window.half_height};

    // Along the card's own axes.
    float across = move.scale * own.x - turn * own.y;
    float down = move.scale * own.y + turn * own.x;
    if (is_on[kLeft]) across -= side * (move.left + move.slant_left * share.y);
    if (is_on[kRight]) across += side * (move.right + move.slant_right * share.y);
    if (is_on[kTop]) down -= side * (move.top + move.slant_top * share.x);
    if (is_on[kBottom]) down += side * (move.bottom + move.slant_bottom * share.x);

    const Point wanted{before.x + window.cos * across - window.sin * down + side * move.shift_x,
                       before.y + window.sin * across + window.cos * down + side * move.shift_y};
    const Point after = clamped(wanted, mesh_->ranges[junction]);
    if (after.x == before.x && after.y == before.y) continue;
    dragged_.emplace_back(junction, before);
    points_[junction] = after;
  }
}

void Junctions::exchange_cells(int card, int other) {
  swap_cells(card, other);
  exchanged_.emplace_back(card, other);
}

void Junctions::swap_cells(int card, int other) {
  std::swap(card_in_[cell_of_[card]], card_in_[cell_of_[other]]);
  std::swap(cell_of_[card], cell_of_[other]);
}

void Junctions::commit() {
  dragged_.clear();
  exchanged_.clear();
}

void Junctions::roll_back() {
  for (auto saved = dragged_.rbegin(); saved != dragged_.rend(); ++saved) points_[saved->first] = saved->second;
  for (auto pair = exchanged_.rbegin(); pair != exchanged_.rend(); ++pair) swap_cells(pair->first, pair->second);
  commit();
}

Tilted Junctions::window(int card, float angle) const {
  const Tilted axes{0, 0, 0, 0, cosine(angle), sine(angle)};
  Rect box = kNothing;
  for (const Hold& hold : mesh_->holds[cell_of_[card]]) box = grown_to(box, axes.to_own(points_[hold.junction]));
  const Point centre = axes.to_canvas(box.centre_x(), box.centre_y());
  // Where frames do the covering, the reach is negative. It must not turn a thin card inside out.
  const auto half = [&](float length) { return greater(length / 2 + mesh_->reach, length / 4 + kMostJitter); };
  return {centre.x, centre.y, half(box.width()), half(box.height()), axes.cos, axes.sin};
}

}  // namespace collage
