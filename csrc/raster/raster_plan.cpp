// Turns cards into pixel geometry, filter axes and places in one scratch buffer.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "raster/raster.h"

namespace collage {
namespace {

// A linear function of an output pixel's index.
struct Linear {
  double per_x, per_y, at_origin;
};

Ruler make_ruler(const Linear& canvas, double extent, double fade_low, double fade_high, bool snap) {
  const double pixels = 1 / std::hypot(canvas.per_x, canvas.per_y);
  double at_origin = canvas.at_origin * pixels, half = extent / 2 * pixels;
  // Edges go to whole pixels, for crisp seams and even gutters. The photo itself does not move.
  if (snap && fade_low + fade_high == 0) {
    const double middle = 1 - at_origin + 0.0123;  // off the halves, so that two cards round one seam alike
    const double low = std::floor(middle - half), high = std::floor(middle + half);
    at_origin = 0.5 - (low + high) / 2, half = (high - low) / 2;
  }
  // Within one pixel, the edge's own ramp is the fade.
  const auto in_pixels = [&](double fade) { return fade * pixels < 1 ? 0.f : float(fade * pixels); };
  return {float(canvas.per_x * pixels), float(canvas.per_y * pixels), float(at_origin), float(half),
          in_pixels(fade_low),          in_pixels(fade_high)};
}

Linear in_photo(const Linear& canvas, double extent, double low, double high, int pixels) {
  const double scale = (high - low) * pixels / extent;
  return {canvas.per_x * scale, canvas.per_y * scale, canvas.at_origin * scale + (low + high) / 2 * pixels - 0.5};
}

int to_count(double value) {
  if (!(std::abs(value) < 1 << 22)) throw std::invalid_argument("a card is too large or too skewed to draw");
  return int(value);
}

Axis scaling(double origin, double step, int count, int limit, Filter filter) {
  const double width = std::clamp(step, 1.0, double(limit));
  const int taps = int(std::min(std::ceil(2 * int(filter) * width - 1e-6), double(limit)));
  return {origin, step, float(width), filter, count, taps, limit, 0};
}

Axis shear(double origin, double step, int count, Filter filter) {
  return {origin, step, 1, filter, count, step == 0 ? 1 : 2 * int(filter), 0, 0};
}

void plan_texture(CardPlan& plan, const Linear& photo_x, const Linear& photo_y, Filter filter) {
  // With u = x + a y and v = y + b u, the photo's x depends on u alone and its y on v alone.
  const double a = photo_x.per_y / photo_x.per_x;
  const double step_y = photo_y.per_y - photo_y.per_x * a, b = photo_y.per_x / step_y;
  const Area area = plan.pictured;
  const int pad = a == 0 && b == 0 ? 0 : int(filter) + 1;
  const double a_top = a * area.top, a_bottom = a * (area.bottom - 1);
  const int u0 = to_count(std::floor(area.left + std::min(a_top, a_bottom))) - pad;
  const int u1 = to_count(std::ceil(area.right + std::max(a_top, a_bottom))) + pad;
  const int v0 = to_count(std::floor(area.top + std::min(b * u0, b * u1))) - pad;
  const int v1 = to_count(std::ceil(area.bottom + std::max(b * u0, b * u1))) + pad;
  plan.scale_x = scaling(photo_x.at_origin + u0 * photo_x.per_x, photo_x.per_x, u1 - u0, plan.photo.width, filter);
  plan.scale_y = scaling(photo_y.at_origin + v0 * step_y, step_y, v1 - v0, plan.photo.height, filter);
  plan.shear_y = shear(b * u0 - v0, b, u1 - u0, filter);
  plan.shear_x = shear(a_top - u0, a, area.bottom - area.top, filter);
  plan.first_column = plan.scale_x.first(0);
  plan.columns = plan.scale_x.first(u1 - u0 - 1) + plan.scale_x.taps - plan.first_column;
}

CardPlan plan_card(const RasterJob& job, const Card& card, const Photo& photo, const Box& view, Rows rows, bool snap) {
  const double unit_x = (view.right - view.left) / job.width, unit_y = (view.bottom - view.top) / job.height;
  const double dx = view.left + unit_x / 2 - card.x, dy = view.top + unit_y / 2 - card.y;
  const double cos = std::cos(card.angle), sin = std::sin(card.angle);
  const Linear across{cos * unit_x, sin * unit_y, cos * dx + sin * dy};
  const Linear down{-sin * unit_x, cos * unit_y, cos * dy - sin * dx};

  CardPlan plan{};
  plan.photo = photo;
  plan.across = make_ruler(across, card.width, card.feather.left, card.feather.right, snap);
  plan.down = make_ruler(down, card.height, card.feather.top, card.feather.bottom, snap);
  plan.finish = job.finish;
  plan.finish.border /= float(unit_x);
  plan.finish.shadow /= float(unit_x);
  plan.finish.corner = std::min({float(job.finish.corner / unit_x), plan.across.half, plan.down.half});
  plan.reach = plan.finish.border + plan.finish.shadow + 0.5f;
  if (plan.across.half == 0 || plan.down.half == 0) return plan;

  const auto area_within = [&](double margin) {
    const double reach_x = (cos * card.width + std::abs(sin) * card.height) / 2 / unit_x + margin;
    const double reach_y = (cos * card.height + std::abs(sin) * card.width) / 2 / unit_y + margin;
    const auto column = [&](double x) { return int(clamp(std::ceil(x - dx / unit_x), 0.0, double(job.width))); };
    const auto row = [&](double y) { return int(clamp<double>(std::ceil(y - dy / unit_y), rows.top, rows.bottom)); };
    const Area area{column(-reach_x), row(-reach_y), column(reach_x), row(reach_y)};
    return area.left < area.right && area.top < area.bottom ? area : Area{};
  };
  plan.touched = area_within(1.5 * plan.reach), plan.pictured = area_within(std::min(1.5 * plan.reach, 1.5));
  if (plan.pictured.top == plan.pictured.bottom) return plan;
  plan_texture(plan, in_photo(across, card.width, card.crop.left, card.crop.right, photo.width),
               in_photo(down, card.height, card.crop.top, card.crop.bottom, photo.height), job.filter);
  return plan;
}

}  // namespace

RasterPlan plan_raster(const RasterJob& job, Rows rows, bool keep_passes) {
  RasterPlan plan{{}, 0};
  const auto reserve = [&](size_t bytes) {
    const size_t start = plan.scratch_bytes;
    plan.scratch_bytes += (bytes + kBlock - 1) / kBlock * kBlock;
    return start;
  };
  std::vector<int> order(job.count);
  for (int collage = 0; collage < job.collages; ++collage) {
    const size_t first = size_t(collage) * job.count;
    const Card* cards = job.cards + first;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return cards[a].layer < cards[b].layer; });
    // Beside a tilted card, a snapped edge would open a hairline.
    const bool snap = job.filter == Filter::kLanczos &&
                      std::all_of(cards, cards + job.count, [](const Card& card) { return card.angle == 0; });
    for (int index : order) {
      CardPlan card = plan_card(job, cards[index], job.photos[first + index], job.views[collage], rows, snap);
      card.index = index, card.shades_cards = cards[order.front()].layer != cards[order.back()].layer;
      for (Axis* axis : {&card.scale_x, &card.scale_y, &card.shear_y, &card.shear_x})
        axis->table = reserve(axis->table_bytes());
      card.texture_stride = size_t(card.scale_x.count) * 3 + kBlock;
      card.texture = reserve(card.texture_stride * in_quads(card.scale_y.count));
      if (keep_passes) card.squeezed = reserve(size_t(card.columns) * 3 * card.scale_y.count);
      if (keep_passes) card.slid = reserve(card.texture_stride * card.shear_x.count);
      plan.cards.push_back(card);
    }
  }
  // Cards lie side by side, more or less. A heap of huge ones would only exhaust the memory.
  const double allowed = (24.0 * job.width * job.height + (1 << 29)) * job.collages;
  if (!keep_passes && plan.scratch_bytes > allowed) throw std::invalid_argument("the cards overlap too much to draw");
  return plan;
}

}  // namespace collage
