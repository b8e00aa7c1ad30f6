// Turns cards into pixel geometry, filter axes and places in one scratch buffer.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "raster/raster.h"

namespace collage {
namespace {

// A linear function of an output pixel's position, at full precision.
struct Linear {
  double per_x, per_y, at_origin;

  Linear scaled(double factor, double shift = 0) const {
    return {per_x * factor, per_y * factor, at_origin * factor + shift};
  }
  Ramp rounded() const { return {float(per_x), float(per_y), float(at_origin)}; }
};

// One of a card's two axes.
struct CardAxis {
  Linear position;  // of a pixel, from the card's middle, in canvas units
  double extent;

  // The pixel of an image that lies under an output pixel, if the card shows the image from share `low` to `high`.
  Linear in_image(double low, double high, int pixels) const {
    return position.scaled((high - low) * pixels / extent, (low + high) / 2 * pixels - 0.5);
  }
  // The same, if the image covers the card from share `low` to `high`.
  Linear in_decal(double low, double high, int pixels) const {
    return in_image(-low / (high - low), (1 - low) / (high - low), pixels);
  }
};

// Keeps a seam that lies on half a pixel off the tie, so that the cards on both sides round it alike.
constexpr double kOffTheTie = 0.0123;

// A gutter or a frame that is meant to show keeps one pixel.
double whole_pixels(double width) { return std::round(width > 0.25 ? std::max(width, 1.0) : width); }

Ruler make_ruler(const CardAxis& axis, double fade_low, double fade_high, double gutter, bool snap) {
  const double pixels = 1 / std::hypot(axis.position.per_x, axis.position.per_y);
  Linear position = axis.position.scaled(pixels);
  double half = axis.extent / 2 * pixels;
  // Edges go to whole pixels, for crisp seams and even gutters. The photo itself does not move.
  if (snap && fade_low + fade_high == 0) {
    half += (gutter * pixels - whole_pixels(gutter * pixels)) / 2;
    const double middle = 1 - position.at_origin + kOffTheTie;
    const double low = std::floor(middle - half);
    const double high = std::floor(middle + half);
    position.at_origin = 0.5 - (low + high) / 2;
    half = std::max(high - low, 0.0) / 2;
  }
  // Within one pixel, the edge's own ramp is the fade.
  const auto in_pixels = [&](double fade) { return fade * pixels < 1 ? 0.f : float(fade * pixels); };
  return {position.rounded(), float(half), in_pixels(fade_low), in_pixels(fade_high)};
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
  const double step_y = photo_y.per_y - photo_y.per_x * a;
  const double b = photo_y.per_x / step_y;
  const Area area = plan.pictured;
  const int pad = a == 0 && b == 0 ? 0 : int(filter) + 1;
  const double a_top = a * area.top;
  const double a_bottom = a * (area.bottom - 1);
  const int u0 = to_count(std::floor(area.left + std::min(a_top, a_bottom))) - pad;
  const int u1 = to_count(std::ceil(area.right + std::max(a_top, a_bottom))) + pad;
  const int v0 = to_count(std::floor(area.top + std::min(b * u0, b * u1))) - pad;
  const int v1 = to_count(std::ceil(area.bottom + std::max(b * u0, b * u1))) + pad;
  plan.scale_x = scaling(photo_x.at_origin + u0 * photo_x.per_x, photo_x.per_x, u1 - u0, plan.photo.width, filter);
  plan.scale_y = scaling(photo_y.at_origin + v0 * step_y, step_y, v1 - v0, plan.photo.height, filter);
  plan.shear_y = shear(b * u0 - v0, b, u1 - u0, filter);
  plan.shear_x = shear(a_top - u0, a, area.bottom - area.top, filter);
  plan.columns = plan.scale_x.first(u1 - u0 - 1) + plan.scale_x.taps - plan.scale_x.first(0);
}

// Along one axis of the texture: where the photo lies, and which pixel of the fill is under each texel.
struct FillAxis {
  Ruler photo;
  Ramp fill;
};

FillAxis plan_fill(const Axis& scale, bool is_across, double crop_low, double crop_high, int fill_pixels) {
  const Linear texel = is_across ? Linear{1, 0, 0} : Linear{0, 1, 0};
  const Linear share_of_photo = texel.scaled(scale.step / scale.limit, (scale.origin + 0.5) / scale.limit);
  const double texels = scale.limit / scale.step;
  // A crop that ends within the photo gets no fill on that axis, not even in the texels that pad the card.
  const double half = crop_low < 0 || crop_high > 1 ? texels / 2 : HUGE_VAL;
  const double per_share = fill_pixels / (crop_high - crop_low);
  return {{share_of_photo.scaled(texels, -texels / 2).rounded(), float(half), 0, 0},
          share_of_photo.scaled(per_share, -crop_low * per_share - 0.5).rounded()};
}

// How the canvas lies on the output.
struct Viewport {
  double left, top;
  double unit_x, unit_y;  // canvas units in a pixel
  Area drawable;

  // The drawable pixels whose centres lie in a box of the canvas.
  Area pixels_in(const Box& box) const {
    const auto column = [&](double x) {
      return int(clamp<double>(std::ceil((x - left) / unit_x - 0.5), drawable.left, drawable.right));
    };
    const auto row = [&](double y) {
      return int(clamp<double>(std::ceil((y - top) / unit_y - 0.5), drawable.top, drawable.bottom));
    };
    const Area area{column(box.left), row(box.top), column(box.right), row(box.bottom)};
    return area.empty() ? Area{} : area;
  }
};

Viewport make_viewport(const RasterJob& job, const Box& view, Rows rows) {
  Viewport viewport{view.left, view.top, (view.right - view.left) / job.width, (view.bottom - view.top) / job.height,
                    Area{0, rows.top, job.width, rows.bottom}};
  if (job.clip) viewport.drawable = viewport.pixels_in(*job.clip);
  return viewport;
}

Finish in_pixels(Finish finish, double unit, bool is_bare, bool snap) {
  for (float* length : {&finish.frame, &finish.caption_band, &finish.shadow})
    *length = is_bare ? 0 : *length / float(unit);
  if (snap)
    for (float* length : {&finish.frame, &finish.caption_band}) *length = float(whole_pixels(*length));
  finish.corner = float(finish.corner / unit);
  return finish;
}

CardPlan plan_card(const RasterJob& job, size_t index, const Viewport& view, bool snap) {
  const Card& card = job.cards[index];
  const Decal& mask = job.masks[index];
  const Decal& fill = job.fills[index];
  const double dx = view.left + view.unit_x / 2 - card.x;
  const double dy = view.top + view.unit_y / 2 - card.y;
  const double cos = std::cos(card.angle);
  const double sin = std::sin(card.angle);
  const CardAxis across{{cos * view.unit_x, sin * view.unit_y, cos * dx + sin * dy}, card.width};
  const CardAxis down{{-sin * view.unit_x, cos * view.unit_y, cos * dy - sin * dx}, card.height};

  CardPlan plan{};
  plan.photo = job.photos[index];
  plan.blend = job.blend;
  plan.across = make_ruler(across, card.feather.left, card.feather.right, job.gutter, snap);
  plan.down = make_ruler(down, card.feather.top, card.feather.bottom, job.gutter, snap);
  plan.finish = in_pixels(job.finish, view.unit_x, job.blend || mask.levels, snap);
  plan.finish.corner = job.blend ? 0 : std::min({plan.finish.corner, plan.across.half, plan.down.half});
  plan.reach = plan.finish.frame + plan.finish.shadow + 0.5f;
  if (plan.across.half == 0 || plan.down.half == 0) return plan;
  if (mask.levels)
    plan.mask = {mask, across.in_decal(mask.box.left, mask.box.right, mask.width).rounded(),
                 down.in_decal(mask.box.top, mask.box.bottom, mask.height).rounded()};

  const auto area_within = [&](double margin) {
    constexpr double kDiagonal = 1.5;  // a margin reaches this much further at a tilted corner
    const double reach_x = (cos * card.width + std::abs(sin) * card.height) / 2 + kDiagonal * margin * view.unit_x;
    const double reach_y = (cos * card.height + std::abs(sin) * card.width) / 2 + kDiagonal * margin * view.unit_y;
    return view.pixels_in({card.x - reach_x, card.y - reach_y, card.x + reach_x, card.y + reach_y});
  };
  plan.touched = area_within(std::max(plan.reach, 1.f) + plan.finish.caption_band);
  plan.pictured = area_within(1);
  if (plan.pictured.empty()) return plan;

  const Box& crop = card.crop;
  plan_texture(plan, across.in_image(crop.left, crop.right, plan.photo.width),
               down.in_image(crop.top, crop.bottom, plan.photo.height), job.filter);
  if (fill.levels) {
    const FillAxis columns = plan_fill(plan.scale_x, true, crop.left, crop.right, fill.width);
    const FillAxis rows = plan_fill(plan.scale_y, false, crop.top, crop.bottom, fill.height);
    plan.fill = {fill, columns.fill, rows.fill};
    plan.photo_across = columns.photo;
    plan.photo_down = rows.photo;
    constexpr float kBlendedFade = 0.022f;  // of the card's shorter side: in a blend, no photo's edge may show
    plan.fill_fade = 1 + job.blend * kBlendedFade * 2 * std::min(plan.across.half, plan.down.half);
  }
  return plan;
}

void reserve_scratch(CardPlan& card, size_t& scratch_bytes) {
  const auto reserve = [&](size_t bytes) {
    const size_t start = scratch_bytes;
    scratch_bytes += (bytes + kBlock - 1) / kBlock * kBlock;
    return start;
  };
  for (Axis* axis : {&card.scale_x, &card.scale_y, &card.shear_y, &card.shear_x})
    axis->table = reserve(axis->table_bytes());
  card.texture_stride = size_t(card.scale_x.count) * 3 + kBlock;
  card.texture = reserve(card.texture_stride * in_quads(card.scale_y.count));
}

// Cards lie side by side, more or less. A heap of huge ones would only exhaust the memory.
constexpr double kScratchBytesPerPixel = 24;
constexpr double kSpareScratchBytes = 512 << 20;

}  // namespace

RasterPlan plan_raster(const RasterJob& job, Rows rows) {
  RasterPlan plan{{}, 0};
  std::vector<int> order(job.count);
  for (int collage = 0; collage < job.collages; ++collage) {
    const size_t first = size_t(collage) * job.count;
    const Card* cards = job.cards + first;
    const Viewport view = make_viewport(job, job.views[collage], rows);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return cards[a].layer < cards[b].layer; });
    // Beside a tilted card, a snapped edge would open a hairline.
    const bool snap = job.filter == Filter::kLanczos &&
                      std::all_of(cards, cards + job.count, [](const Card& card) { return card.angle == 0; });
    for (int index : order) {
      CardPlan card = plan_card(job, first + index, view, snap);
      card.shades_cards = cards[order.front()].layer != cards[order.back()].layer;
      reserve_scratch(card, plan.scratch_bytes);
      plan.cards.push_back(card);
    }
  }
  const double allowed = (kScratchBytesPerPixel * job.width * job.height + kSpareScratchBytes) * job.collages;
  if (plan.scratch_bytes > allowed) throw std::invalid_argument("the cards overlap too much to draw");
  return plan;
}

}  // namespace collage
