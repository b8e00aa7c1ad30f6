#include "arrange/crops.h"

namespace collage {
namespace {

constexpr int kZooms = 7, kPositions = 16;
constexpr float kCompositionWeight = 0.6f;

float sum_before(const float* sums, float position) {
  const float cells = position * kMapSide;
  const int cell = clamp(int(cells), 0, kMapSide - 1);
  return sums[cell] + (sums[cell + 1] - sums[cell]) * (cells - cell);
}

float centre_of_mass(const float* sums) {
  float area = 0;
  for (int cell = 0; cell < kMapSide; ++cell) area += (sums[cell] + sums[cell + 1]) / 2;
  return sums[kMapSide] > 0 ? 1 - area / (kMapSide * sums[kMapSide]) : 0.5f;
}

struct Slide {
  float start, cost;
};

Slide best_slide(const float* sums, float centre, float length, float hidden_low, float hidden_high) {
  if (length >= 1) return {0, sums[kMapSide] - sum_before(sums, 1 - hidden_high) + sum_before(sums, hidden_low)};
  // Where nothing is lost, the subject stays about where the photographer put it in the frame.
  const float place = hidden_low + (1 - hidden_low - hidden_high) * (0.5f + 0.7f * (centre - 0.5f));
  const float composed = centre - length * place, step = (1 - length) / (kPositions - 1);
  float costs[kPositions];
  for (int k = 0; k < kPositions; ++k) {
    const float start = k * step, drift = start - composed;
    const float kept =
        sum_before(sums, start + length * (1 - hidden_high)) - sum_before(sums, start + length * hidden_low);
    costs[k] = sums[kMapSide] - kept + kCompositionWeight * drift * drift;
  }
  int best = 0;
  for (int k = 1; k < kPositions; ++k) best = costs[k] < costs[best] ? k : best;
  return {best * step, costs[best]};
}

}  // namespace

VECTORISED void fit_crops(const Profile* profiles, const Frame* frames, int count, Crop* crops) {
  for (int i = 0; i < count; ++i) {
    const Profile& photo = profiles[i];
    const Box& hidden = frames[i].hidden;
    const double shape = frames[i].aspect / photo.aspect, widest = lesser(shape, 1.0), tallest = lesser(1 / shape, 1.0);
    const float centre_x = centre_of_mass(photo.across), centre_y = centre_of_mass(photo.down);
    for (int k = 0; k < (photo.least_zoom < 1 ? kZooms : 1); ++k) {
      const double zoom = 1 - (1.0 - photo.least_zoom) * k / (kZooms - 1), width = widest * zoom,
                   height = tallest * zoom;
      const Slide x = best_slide(photo.across, centre_x, float(width), float(hidden.left), float(hidden.right));
      const Slide y = best_slide(photo.down, centre_y, float(height), float(hidden.top), float(hidden.bottom));
      // The reward ends where the zoom does, or it would favour thin cells for what they cut away.
      const float kept = float(width * height), least = photo.least_zoom * photo.least_zoom;
      const double cost =
          x.cost + y.cost + photo.zoom_reward * logf(photo.zoom_reward > 0 ? greater(kept, least) : kept);
      if (k > 0 && cost >= crops[i].cost) continue;
      const double left = lesser(double(x.start), 1 - width), top = lesser(double(y.start), 1 - height);
      crops[i] = {{left, top, lesser(left + width, 1.0), lesser(top + height, 1.0)}, cost};
    }
  }
}

}  // namespace collage
