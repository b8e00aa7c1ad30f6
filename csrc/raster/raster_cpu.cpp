// The rasterizer's CPU loops: the arithmetic of raster.h, a vector of bytes at a time.
#include <algorithm>
#include <cstring>
#include <memory>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "parallel.h"
#include "raster/raster.h"
#include "raster/transpose.h"

namespace collage {
namespace {

constexpr int kBand = kBlock / 4;  // the rows that are scaled together: one block, once transposed
constexpr int kRowsATask = 64, kStripPixels = 2'000'000;

// A filter's rows are too many short streams for the hardware to foresee. The address may lie outside the photo.
void prefetch([[maybe_unused]] const uint8_t* from, [[maybe_unused]] ptrdiff_t offset) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + offset));
#endif
}

// Bytes are filtered in pairs, each in its own half of a 16-bit lane: widening them in order would cost a shuffle.
constexpr int kPairs = kBlock / 2;

void weigh_block(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps, uint8_t* __restrict out) {
  int16_t lows[kPairs], highs[kPairs];
  const auto add_tap = [&](int tap) {
#pragma omp simd
    for (int k = 0; k < kPairs; ++k) {
      uint16_t pair;
      std::memcpy(&pair, first + tap * stride + 2 * k, 2);
      pair ^= 0x8080;  // each half is now `centred`
      lows[k] = int16_t((tap ? lows[k] : 0) + weigh(int16_t(pair << 8), weights[tap]));
      highs[k] = int16_t((tap ? highs[k] : 0) + weigh(int16_t(pair & 0xff00), weights[tap]));
    }
  };
  add_tap(0);
  for (int tap = 1; tap < taps; ++tap) add_tap(tap);
#pragma omp simd
  for (int k = 0; k < kPairs; ++k) {
    const uint16_t pair = uint16_t(to_level(lows[k]) | to_level(highs[k]) << 8);
    std::memcpy(out + 2 * k, &pair, 2);
  }
}

void filter_block(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps, uint8_t* __restrict out) {
  if (taps <= kMostRoundedTaps) return weigh_block(first, stride, weights, taps, out);
  int32_t exact[kBlock] = {};
  for (int tap = 0; tap < taps; ++tap, first += stride)
    for (int k = 0; k < kBlock; ++k) exact[k] += first[k] * weights[tap];
  for (int k = 0; k < kBlock; ++k) out[k] = exact_to_level(exact[k]);
}

// Stays within `bytes` on both sides, since either may be the caller's own array.
void filter_row(const uint8_t* first, ptrdiff_t stride, const int16_t* weights, int taps, uint8_t* out, int bytes) {
  if (bytes < kBlock) {
    for (int k = 0; k < bytes; ++k) filter_pixel<1>(first + k, stride, weights, taps, out + k);
    return;
  }
  for (int done = 0; done < bytes; done += kBlock) {
    const int k = lesser(done, bytes - kBlock);
    prefetch(first + k, (taps + 1) * stride), prefetch(first + k, (taps + 2) * stride);
    filter_block(first + k, stride, weights, taps, out + k);
  }
}

template <int kPixelStride>
void turn_band(const uint8_t* rows, size_t line, uint8_t* columns) {
  for (size_t x = 0; x < line / 4; x += 4)
    for (size_t row = 0; row < kBand; row += 4)
      transpose_quad<kPixelStride, 4>(rows + row * line + x * kPixelStride, line, columns + x * kBlock + row * 4,
                                      kBlock);
}

// Scaling across would gather from scattered pixels. On a transposed band it is the same loop as scaling down.
VECTORISED void scale_rows(const CardPlan& card, int top, uint8_t* scratch, uint8_t* work) {
  const Photo photo = card.photo;
  const Axis across = card.scale_x, down = card.scale_y;
  const int columns = card.columns, row_bytes = (columns - 1) * photo.pixel_stride + 3;
  uint8_t* const squeezed = work;
  const size_t line = in_quads(columns) * 4;
  uint8_t* const turned = squeezed + line * kBand;
  uint8_t* const scaled = turned + line * kBand;
  const uint8_t* const source = photo.pixels + ptrdiff_t(card.first_column) * photo.pixel_stride;

  for (int band = top; band < lesser(top + kRowsATask, down.count); band += kBand) {
    const int rows = lesser(kBand, down.count - band);
    for (int row = 0; row < rows; ++row)
      filter_row(source + down.firsts(scratch)[band + row] * photo.row_stride, photo.row_stride,
                 down.weights(scratch, band + row), down.taps, squeezed + row * line, row_bytes);
    photo.pixel_stride == 4 ? turn_band<4>(squeezed, line, turned) : turn_band<3>(squeezed, line, turned);
    for (int x = 0; x < across.count; ++x)
      filter_block(turned + size_t(across.firsts(scratch)[x] - card.first_column) * kBlock, kBlock,
                   across.weights(scratch, x), across.taps, scaled + size_t(x) * kBlock);
    for (size_t row = 0, stride = card.texture_stride; row < size_t(rows); row += 4) {
      uint8_t* const out = scratch + card.texture + (band + row) * stride;
      for (size_t x = 0; x < size_t(across.count); x += 4)
        transpose_quad<4, 3>(scaled + x * kBlock + row * 4, kBlock, out + x * 3, stride);
    }
  }
}

// shear_y's table as vector loops want it: a weight for each byte, and where each run of one offset ends.
struct ColumnShear {
  std::vector<int16_t> weights;  // [taps, texture_stride]
  std::vector<int> run_ends;
};

VECTORISED void fill_tables(const CardPlan& card, uint8_t* scratch, ColumnShear& shear) {
  for (int which = 0; which < 4; ++which) {
    const Axis axis = card.axis(which);
    for (int i = 0; i < axis.count; ++i) fill_taps(axis, i, scratch);
  }
  const Axis axis = card.shear_y;
  if (axis.taps <= 1) return;
  const int32_t* firsts = axis.firsts(scratch);
  for (int x = axis.count - 1; x >= 0; --x) {
    for (int tap = 0; tap < axis.taps; ++tap)
      std::fill_n(&shear.weights[tap * card.texture_stride + x * 3], 3, axis.weights(scratch, x)[tap]);
    shear.run_ends[x] = x + 1 < axis.count && firsts[x + 1] == firsts[x] ? shear.run_ends[x + 1] : x + 1;
  }
}

void shear_block(const uint8_t* first, const int16_t* weights, size_t stride, int taps, uint8_t* __restrict out) {
  prefetch(first, (taps + 1) * stride);
  int16_t sums[kBlock];
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) sums[k] = weigh(centred(first[k]), weights[k]);
  for (int tap = 1; tap < taps; ++tap) {
    first += stride, weights += stride;
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) sums[k] += weigh(centred(first[k]), weights[k]);
  }
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) out[k] = uint8_t(to_level(sums[k]));
}

struct Span {
  int left, right;
  bool empty() const { return left >= right; }
  // The overlap, or an empty span inside `outer`.
  Span within(Span outer) const {
    const int low = clamp(left, outer.left, outer.right);
    return {low, clamp(right, low, outer.right)};
  }
};

// The part of `span` in row y that is at least `low` and `high` pixels inside the ruler's two ends.
Span narrowed(Span span, const Ruler& ruler, int y, float low, float high) {
  const float at_zero = ruler.at(0, float(y)), from = low - ruler.half - at_zero, to = ruler.half - high - at_zero;
  if (from > to || (ruler.per_x == 0 && (from > 0 || to < 0))) return {span.left, span.left};
  if (ruler.per_x == 0) return span;
  const float a = from / ruler.per_x, b = to / ruler.per_x;
  const int left = int(clamp(std::ceil(lesser(a, b)), float(span.left), float(span.right)));
  return {left, int(clamp(std::floor(greater(a, b)) + 1, float(left), float(span.right)))};
}

struct Row {
  int y;
  uint8_t* pixels;
  int16_t* owners;
  float* alpha;
  uint8_t *slid, *photo;  // a texture row after the first shear, and after both
};

// Returns the card's photo along a span of the row, from the span's first pixel.
const uint8_t* sample_row(const CardPlan& card, const ColumnShear& shear, uint8_t* scratch, Row row, Span span) {
  const int taps = card.shear_x.taps, first = span.left + card.shear_x.firsts(scratch)[row.y - card.pictured.top];
  const int end = first + span.right - span.left + taps - 1;
  const auto texel = [&](int x) {
    return scratch + card.texture + (row.y + card.shear_y.firsts(scratch)[x]) * card.texture_stride + x * 3;
  };
  if (card.shear_y.taps == 1) return texel(first);
  for (int x = first; x < end; x = shear.run_ends[x]) {
    const uint8_t* run = texel(x);
    for (int k = 0; k < (lesser(shear.run_ends[x], end) - x) * 3; k += kBlock)
      shear_block(run + k, &shear.weights[x * 3 + k], card.texture_stride, card.shear_y.taps,
                  row.slid + (x - first) * 3 + k);
  }
  for (int k = 0; k < (span.right - span.left) * 3; k += kBlock)
    filter_block(row.slid + k, 3, card.shear_x.weights(scratch, row.y - card.pictured.top), taps, row.photo + k);
  return row.photo;
}

// `photo` is null where only border and shadow fall.
void draw_edge(const CardPlan& card, Row row, Span span, const uint8_t* photo) {
  constexpr int kLanes = 16;
  for (int left = span.left; left < span.right; left += kLanes) {
    float keep[kLanes], photo_share[kLanes], border[kLanes], alpha[kLanes];
    for (int k = 0; k < kLanes; ++k) {
      const Mix mix = mix_at(card, float(left + k), float(row.y), row.alpha[left + k]);
      keep[k] = mix.keep, photo_share[k] = mix.photo, border[k] = mix.border, alpha[k] = mix.alpha;
    }
    const int count = lesser(kLanes, span.right - left);
    uint8_t* pixel = row.pixels + left * 3;
    for (int k = 0; k < count; ++k, pixel += 3) {
      const Mix mix{keep[k], photo_share[k], border[k], alpha[k]};
      const int at = (left + k - span.left) * 3;
      for (int c = 0; c < 3; ++c)
        pixel[c] = mix_level(mix, pixel[c], photo ? photo[at + c] : 0, card.finish.border_colour[c]);
      row.alpha[left + k] = mix.alpha;
      if (row.owners && takes_pixel(mix, row.owners[left + k])) row.owners[left + k] = int16_t(card.index);
    }
  }
}

// Where one card crosses a row: with its border and shadow, with its photo, and with nothing but its photo.
struct Crossing {
  const CardPlan* card;
  const ColumnShear* shear;
  Span all, pictured, solid;
};

Crossing cross(const CardPlan& card, const ColumnShear& shear, int y) {
  const auto inset = [&](Span span, float depth, float faded) {
    for (const Ruler* ruler : {&card.across, &card.down})
      span = narrowed(span, *ruler, y, depth + faded * ruler->fade_low, depth + faded * ruler->fade_high);
    return span;
  };
  const Span all = inset({card.touched.left, card.touched.right}, -card.reach, 0);
  const Span pictured = card.pictured.has_row(y) ? Span{card.pictured.left, card.pictured.right} : Span{};
  return {&card, &shear, all, pictured.within(all), inset(pictured.within(all), 0.5f + 0.3f * card.finish.corner, 1)};
}

void draw_span(const Crossing& crossing, uint8_t* scratch, Row row, Span span) {
  const CardPlan& card = *crossing.card;
  const Span pictured = crossing.pictured.within(span), solid = crossing.solid.within(pictured);
  draw_edge(card, row, {span.left, pictured.left}, nullptr);
  draw_edge(card, row, {pictured.right, span.right}, nullptr);
  if (pictured.empty()) return;
  const uint8_t* photo = sample_row(card, *crossing.shear, scratch, row, pictured);
  const auto from = [&](int x) { return photo + (x - pictured.left) * 3; };
  draw_edge(card, row, {pictured.left, solid.left}, photo);
  std::copy(from(solid.left), from(solid.right), row.pixels + solid.left * 3);
  std::fill(row.alpha + solid.left, row.alpha + solid.right, 1.f);
  if (row.owners) std::fill(row.owners + solid.left, row.owners + solid.right, int16_t(card.index));
  draw_edge(card, row, {solid.right, pictured.right}, from(solid.right));
}

// Leaves out what the cards above will cover: half of all shadows.
void draw_card(const Crossing* crossing, const Crossing* end, uint8_t* scratch, Row row) {
  for (Span rest = crossing->all; !rest.empty();) {
    Span covered{rest.right, rest.right};
    for (const Crossing* above = crossing + 1; above < end; ++above)
      if (const Span part = above->solid.within(rest); !part.empty() && part.left < covered.left) covered = part;
    draw_span(*crossing, scratch, row, {rest.left, covered.left});
    rest.left = covered.right;
  }
}

void add_background(Row row, int width, const float* background) {
  constexpr int kLanes = 16;
  for (int left = 0; left < width; left += kLanes) {
    int open = 0;
#pragma omp simd reduction(+ : open)
    for (int k = 0; k < kLanes; ++k) open += row.alpha[left + k] < 1;
    for (int x = left; open && x < lesser(left + kLanes, width); ++x)
      for (int c = 0; c < 3; ++c)
        row.pixels[x * 3 + c] = over_background(row.pixels[x * 3 + c], row.alpha[x], background[c]);
  }
}

size_t line_bytes(int width) { return (size_t(width) * 3 + 3 * kBlock) / 4 * 4; }

VECTORISED void draw_rows(const RasterJob& job, const CardPlan* cards, const ColumnShear* shears, int collage,
                          Rows rows, uint8_t* scratch, uint8_t* lines, float* alpha, Crossing* crossings) {
  const int width = job.width;
  for (int y = rows.top; y < rows.bottom; ++y) {
    const size_t start = (size_t(collage) * job.height + y) * width;
    const Row row{y,     job.pixels + start * 3,   job.owners ? job.owners + start : nullptr, alpha,
                  lines, lines + line_bytes(width)};
    std::memset(row.pixels, 0, size_t(width) * 3);
    std::fill_n(alpha, width, 0.f);
    if (row.owners) std::fill_n(row.owners, width, int16_t(-1));
    Crossing* end = crossings;
    for (int k = 0; k < job.count; ++k)
      if (cards[k].touched.has_row(y)) *end++ = cross(cards[k], shears[k], y);
    for (const Crossing* crossing = crossings; crossing < end; ++crossing) draw_card(crossing, end, scratch, row);
    add_background(row, width, job.finish.background);
    if (job.alpha) std::transform(alpha, alpha + width, job.alpha + start, alpha_level);
  }
}

// One call's scratch memory is kept for the next: faulting in fresh pages costs a third as much as drawing.
class Scratch {
 public:
  explicit Scratch(size_t bytes) : block_(bytes < kWorthKeeping ? nullptr : spare_.exchange(nullptr)) {
    if (!block_ || block_->bytes < bytes) block_.reset(), block_.reset(new Block{bytes, Bytes(new uint8_t[bytes])});
  }
  ~Scratch() {
    if (block_->bytes >= kWorthKeeping && block_->bytes <= kMostKept) delete spare_.exchange(block_.release());
  }
  uint8_t* get() const { return block_->data.get(); }

 private:
  using Bytes = std::unique_ptr<uint8_t[]>;
  struct Block {
    size_t bytes;
    Bytes data;
  };
  static constexpr size_t kWorthKeeping = 1 << 20, kMostKept = 16 << 20;
  static inline std::atomic<Block*> spare_{nullptr};
  std::unique_ptr<Block> block_;
};

void rasterize_part(const RasterJob& job, Rows rows, int threads) {
  const RasterPlan plan = plan_raster(job, rows, false);
  const Scratch scratch(plan.scratch_bytes);
  if (size_t(job.collages) * job.width * job.height < 50'000) threads = 1;  // less work than starting a thread

  // Everything is allocated out here: an exception cannot pass through a VECTORISED function.
  std::vector<ColumnShear> shears(plan.cards.size());
  parallel_for(plan.cards.size(), threads, [&](size_t k) {
    const CardPlan& card = plan.cards[k];
    if (card.shear_y.taps > 1)
      shears[k] = {std::vector<int16_t>(card.shear_y.taps * card.texture_stride), std::vector<int>(card.shear_y.count)};
    fill_tables(card, scratch.get(), shears[k]);
  });

  std::vector<std::pair<const CardPlan*, int>> bands;
  for (const CardPlan& card : plan.cards)
    for (int top = 0; top < card.scale_y.count; top += kRowsATask) bands.emplace_back(&card, top);
  parallel_for(bands.size(), threads, [&](size_t k) {
    const auto [card, top] = bands[k];
    const std::unique_ptr<uint8_t[]> work(
        new uint8_t[(2 * in_quads(card->columns) + in_quads(card->scale_x.count)) * kBlock]);
    scale_rows(*card, top, scratch.get(), work.get());
  });

  const size_t tasks = (rows.bottom - rows.top + kRowsATask - 1) / kRowsATask;
  parallel_for(job.collages * tasks, threads, [&](size_t k) {
    std::vector<uint8_t> lines(2 * line_bytes(job.width));
    std::vector<float> alpha(job.width + kBlock, 1.f);
    std::vector<Crossing> crossings(job.count);
    const size_t collage = k / tasks, first = collage * job.count;
    const int top = rows.top + int(k % tasks) * kRowsATask;
    draw_rows(job, &plan.cards[first], &shears[first], int(collage), {top, lesser(top + kRowsATask, rows.bottom)},
              scratch.get(), lines.data(), alpha.data(), crossings.data());
  });
}

}  // namespace

// A poster is drawn in strips: its textures would take more memory than the poster itself.
void rasterize_on_cpu(const RasterJob& job, int threads) {
#ifdef __GLIBC__
  // Decoding for a poster leaves tens of megabytes of holes in the heap.
  if (size_t(job.width) * job.height > 4 * kStripPixels) malloc_trim(0);
#endif
  const int rows = job.collages > 1 ? job.height : greater(kStripPixels / job.width, 4 * kRowsATask);
  for (int top = 0; top < job.height; top += rows) rasterize_part(job, {top, lesser(top + rows, job.height)}, threads);
}

}  // namespace collage
