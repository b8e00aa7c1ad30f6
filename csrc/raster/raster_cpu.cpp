// The rasterizer on the CPU. It finds what shows of each card, scales that to a texture, and draws row by row.
#include <algorithm>
#include <memory>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "raster/filter_cpu.h"
#include "raster/runs.h"
#include "raster/transpose.h"
#include "threads/crew.h"

namespace collage {
namespace {

constexpr int kBand = kBlock / 4;  // the texture rows that are scaled together: one block, once transposed
constexpr int kRowsPerTask = 64;
constexpr int kLanes = 16;  // the pixels that are mixed together
constexpr int kStripPixels = 2'000'000;
constexpr int kMostShearTaps = 2 * int(Filter::kLanczos);
constexpr size_t kPixelsWorthAThread = 50'000;

// shear_y's table as vector loops want it: a weight for each byte, and where each run of one offset ends.
struct ColumnShear {
  ByteWeights weights;
  std::vector<int> run_ends;
};

VECTORISED void fill_tables(const CardPlan& card, uint8_t* scratch, ColumnShear& shear) {
  for (int which = 0; which < CardPlan::kAxes; ++which) {
    const Axis axis = card.axis(which);
    for (int i = 0; i < axis.count; i += kLanes) fill_taps<kLanes>(axis, i, scratch);
  }
  const Axis axis = card.shear_y;
  if (axis.taps <= 1) return;
  const int32_t* firsts = axis.firsts(scratch);
  for (int x = axis.count - 1; x >= 0; --x) {
    for (int tap = 0; tap < axis.taps; ++tap)
      for (int byte = x * 3; byte < x * 3 + 3; ++byte) *shear.weights.of(byte, tap) = axis.weights(scratch, x)[tap];
    shear.run_ends[x] = x + 1 < axis.count && firsts[x + 1] == firsts[x] ? shear.run_ends[x + 1] : x + 1;
  }
}

// What the CPU keeps for each card beside its plan.
struct CardWork {
  ColumnShear shear;
  std::vector<Span> needed;  // for each band of the texture, the columns that will be read
};

// The texture columns that the shears read to draw a span of row y.
Span texture_columns(const CardPlan& card, uint8_t* scratch, int y, Span span) {
  const int shift = card.shear_x.firsts(scratch)[y - card.pictured.top];
  return {span.left + shift, span.right + shift + card.shear_x.taps - 1};
}

void mark_needed(const CardPlan& card, uint8_t* scratch, const Run& run, std::vector<Span>& needed) {
  const Span columns = texture_columns(card, scratch, run.y, run.pictured);
  const int at_left = run.y + card.shear_y.firsts(scratch)[columns.left];
  const int at_right = run.y + card.shear_y.firsts(scratch)[columns.right - 1];
  const int last_row = greater(at_left, at_right) + card.shear_y.taps - 1;
  for (int band = lesser(at_left, at_right) / kBand; band <= last_row / kBand; ++band)
    needed[band] = needed[band].with(columns);
}

template <int kPixelStride>
void turn_band(const uint8_t* rows, size_t line, uint8_t* columns) {
  for (size_t x = 0; x < line / 4; x += 4)
    for (size_t row = 0; row < kBand; row += 4)
      transpose_quad<kPixelStride, 4>(rows + row * line + x * kPixelStride, line, columns + x * kBlock + row * 4,
                                      kBlock);
}

void fill_band(const CardPlan& card, int top, int rows, Span columns, uint8_t* scratch) {
  constexpr float kClear = 1;  // this far inside the photo, a texel has none of the fill
  for (int y = top; y < top + rows; ++y) {
    Span inside = columns;
    for (const Ruler* ruler : {&card.photo_across, &card.photo_down})
      inside = narrowed(inside, *ruler, y, {kClear - ruler->half, ruler->half - kClear});
    uint8_t* const texels = scratch + card.texture + y * card.texture_stride;
    for (const Span outside : {Span{columns.left, inside.left}, Span{inside.right, columns.right}})
      for (int x = outside.left; x < outside.right; ++x) fill_texel(card, x, y, texels + x * 3);
  }
}

size_t band_work_bytes(const CardPlan& card) {
  return (2 * in_quads(card.columns) + in_quads(card.scale_x.count)) * kBlock;
}

// Scaling across would gather from scattered pixels. On a transposed band it is the same loop as scaling down.
VECTORISED void scale_band(const CardPlan& card, int top, Span columns, uint8_t* scratch, uint8_t* work) {
  const Photo photo = card.photo;
  const Axis across = card.scale_x;
  const Axis down = card.scale_y;
  const int rows = lesser(kBand, down.count - top);
  const Span read{across.firsts(scratch)[columns.left], across.firsts(scratch)[columns.right - 1] + across.taps};
  const size_t line = in_quads(read.size()) * 4;
  uint8_t* const squeezed = work;
  uint8_t* const turned = squeezed + line * kBand;
  uint8_t* const scaled = turned + line * kBand;

  const uint8_t* const source = photo.pixels + ptrdiff_t(read.left) * photo.pixel_stride;
  const int row_bytes = (read.size() - 1) * photo.pixel_stride + 3;
  with_fixed_taps(down.taps, [&](auto taps) {
    for (int row = 0; row < rows; ++row)
      filter_row(source + down.firsts(scratch)[top + row] * photo.row_stride, photo.row_stride,
                 down.weights(scratch, top + row), taps, squeezed + row * line, row_bytes);
  });
  photo.pixel_stride == 4 ? turn_band<4>(squeezed, line, turned) : turn_band<3>(squeezed, line, turned);

  with_fixed_taps(across.taps, [&](auto taps) {
    for (int x = columns.left; x < columns.right; ++x)
      filter_block(turned + size_t(across.firsts(scratch)[x] - read.left) * kBlock, kBlock, across.weights(scratch, x),
                   taps, scaled + size_t(x - columns.left) * kBlock);
  });
  const size_t stride = card.texture_stride;
  for (size_t row = 0; row < size_t(rows); row += 4) {
    uint8_t* const out = scratch + card.texture + (top + row) * stride + columns.left * 3;
    for (size_t x = 0; x < size_t(columns.size()); x += 4)
      transpose_quad<4, 3>(scaled + x * kBlock + row * 4, kBlock, out + x * 3, stride);
  }
  if (card.fill.levels) fill_band(card, top, rows, columns, scratch);
}

// The row that is being drawn. Each line has room to spare for whole blocks.
struct Row {
  int y;
  uint8_t* pixels;  // premultiplied
  float* alpha;
  uint8_t* slid;   // a texture row after the first shear
  uint8_t* photo;  // and after both
  float* mask;     // a card's mask under each pixel
  float* mask_row;
};

// Returns the card's photo along a span of the row, from the span's first pixel.
const uint8_t* sample_photo(const CardPlan& card, const ColumnShear& shear, uint8_t* scratch, Row row, Span span) {
  const Span columns = texture_columns(card, scratch, row.y, span);
  const auto texel = [&](int x) {
    return scratch + card.texture + (row.y + card.shear_y.firsts(scratch)[x]) * card.texture_stride + x * 3;
  };
  if (card.shear_y.taps == 1) return texel(columns.left);
  with_fixed_taps<kMostShearTaps>(card.shear_y.taps, [&](auto taps) {
    for (int x = columns.left; x < columns.right; x = shear.run_ends[x]) {
      const uint8_t* run = texel(x);
      for (int k = 0; k < (lesser(shear.run_ends[x], columns.right) - x) * 3; k += kBlock)
        shear_block(run + k, card.texture_stride, shear.weights, x * 3 + k, taps,
                    row.slid + (x - columns.left) * 3 + k);
    }
  });
  with_fixed_taps<kMostShearTaps>(card.shear_x.taps, [&](auto taps) {
    filter_row(row.slid, 3, card.shear_x.weights(scratch, row.y - card.pictured.top), taps, row.photo,
               (span.size() * 3 + kBlock - 1) / kBlock * kBlock);
  });
  return row.photo;
}

// mask_at for a span. An upright mask is interpolated down once for all of it.
void sample_mask(const CardPlan& card, Row row, Span span) {
  const PlacedDecal mask = card.mask;
  const float y = float(row.y);
  if (mask.row.per_x != 0) {
    for (int x = span.left; x < span.right; ++x) row.mask[x] = mask_at(card, float(x), y);
    return;
  }
  const TexelPair rows = between(mask.row.at(0, y), mask.height);
  const uint8_t* upper = mask.levels + size_t(rows.first) * mask.width;
  const uint8_t* lower = mask.levels + size_t(rows.second) * mask.width;
  const int first = between(mask.column.at(float(span.left), y), mask.width).first;
  const int last = between(mask.column.at(float(span.right - 1), y), mask.width).second;
  for (int column = first; column <= last; ++column)
    row.mask_row[column] = lerp(upper[column], lower[column], rows.share);
#pragma omp simd
  for (int x = span.left; x < span.right; ++x) {
    const TexelPair columns = between(mask.column.at(float(x), y), mask.width);
    row.mask[x] = lerp(row.mask_row[columns.first], row.mask_row[columns.second], columns.share);
  }
}

// mix_level for kLanes pixels, with each pixel's shares repeated for its three bytes.
struct MixedLanes {
  float keep[kLanes], photo[kLanes], frame[kLanes];

  void apply(uint8_t* __restrict pixels, const uint8_t* __restrict levels, const float* __restrict frame_colour) const {
    float keeps[3 * kLanes], photos[3 * kLanes], frames[3 * kLanes];
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) {
      keeps[3 * k] = keeps[3 * k + 1] = keeps[3 * k + 2] = keep[k];
      photos[3 * k] = photos[3 * k + 1] = photos[3 * k + 2] = photo[k];
      frames[3 * k] = frames[3 * k + 1] = frames[3 * k + 2] = frame[k];
    }
#pragma omp simd simdlen(kLanes)
    for (int k = 0; k < 3 * kLanes; ++k)
      pixels[k] = mix_level({keeps[k], photos[k], frames[k], 0}, pixels[k], levels[k], frame_colour[k]);
  }
};

// Draws pixels that the card covers only in part. `photo` is null where only its frame and shadow fall.
template <bool kBlend>
void mix_span(const CardPlan& card, Row row, Span span, const uint8_t* photo, const float* frame_colour) {
  static constexpr uint8_t kNoPhoto[3 * kLanes] = {};
  const bool is_masked = card.mask.levels;
  if (span.empty()) return;
  if (is_masked) sample_mask(card, row, span);
  for (int left = span.left; left < span.right; left += kLanes) {
    MixedLanes lanes;
    const int count = span.right - left;
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) {
      const float alpha = row.alpha[left + k];
      const float sampled = row.mask[left + k];
      const float mask = is_masked ? sampled : 255;
      const Mix mix = kBlend ? blended_mix(card, float(left + k), float(row.y), mask, alpha)
                             : stacked_mix(card, float(left + k), float(row.y), mask, alpha);
      // Lanes past the end of the span leave their pixels as they are.
      lanes.keep[k] = k < count ? mix.keep : 1;
      lanes.photo[k] = k < count ? mix.photo : 0;
      lanes.frame[k] = k < count ? mix.frame : 0;
      row.alpha[left + k] = k < count ? mix.alpha : alpha;
    }
    lanes.apply(row.pixels + left * 3, photo ? photo + (left - span.left) * 3 : kNoPhoto, frame_colour);
  }
}

void draw_run(const CardPlan& card, const ColumnShear& shear, uint8_t* scratch, Row row, const Run& run,
              const float* frame_colour) {
  const Span pictured = run.pictured;
  const Span solid = run.solid;
  const uint8_t* photo = pictured.empty() ? nullptr : sample_photo(card, shear, scratch, row, pictured);
  const auto photo_from = [&](int x) { return photo + (x - pictured.left) * 3; };
  const std::pair<Span, const uint8_t*> edges[] = {{{run.all.left, pictured.left}, nullptr},
                                                   {{pictured.left, solid.left}, photo},
                                                   {{solid.right, pictured.right}, photo_from(solid.right)},
                                                   {{pictured.right, run.all.right}, nullptr}};
  for (const auto& [span, levels] : edges)
    card.blend ? mix_span<true>(card, row, span, levels, frame_colour)
               : mix_span<false>(card, row, span, levels, frame_colour);
  std::copy(photo_from(solid.left), photo_from(solid.right), row.pixels + solid.left * 3);
  std::fill(row.alpha + solid.left, row.alpha + solid.right, 1.f);
}

// Lays the row on `behind`, a row of the background.
void add_background(Row row, int width, const uint8_t* __restrict behind) {
  for (int left = 0; left < width; left += kLanes) {
    int open = 0;
#pragma omp simd reduction(+ : open)
    for (int k = 0; k < kLanes; ++k) open += row.alpha[left + k] < 1;
    if (!open) continue;
    float alphas[3 * kLanes];
#pragma omp simd
    for (int k = 0; k < kLanes; ++k) alphas[3 * k] = alphas[3 * k + 1] = alphas[3 * k + 2] = row.alpha[left + k];
    uint8_t* const pixels = row.pixels + left * 3;
#pragma omp simd simdlen(kLanes)
    for (int k = 0; k < 3 * kLanes; ++k) pixels[k] = over_background(pixels[k], alphas[k], behind[left * 3 + k]);
  }
}

// Some rows of one collage.
struct RowTask {
  size_t collage;
  Rows rows;
  std::vector<Run> runs;
};

// The working memory of one task.
struct Lines {
  std::vector<uint8_t> pixels, slid, photo, behind;
  std::vector<float> alpha, mask, mask_row;

  Lines(int width, int widest_mask)
      : pixels((size_t(width) + kBlock) * 3),
        slid(pixels),
        photo(pixels),
        behind(pixels),
        alpha(width + kLanes, 1.f),
        mask(alpha),
        mask_row(widest_mask) {}
};

VECTORISED void draw_rows(const RasterJob& job, const CardPlan* cards, const CardWork* works, const RowTask& task,
                          uint8_t* scratch, Lines& lines) {
  const int width = job.width;
  const size_t bytes = size_t(width) * 3;
  float frame_colour[3 * kLanes];
  for (int k = 0; k < 3 * kLanes; ++k) frame_colour[k] = job.finish.frame_colour[k % 3];
  for (int x = 0; x < width; ++x) std::copy_n(job.finish.background, 3, &lines.behind[size_t(x) * 3]);

  auto run = task.runs.begin();
  for (int y = task.rows.top; y < task.rows.bottom; ++y) {
    const size_t start = (task.collage * job.height + y) * width;
    uint8_t* const out = job.pixels + start * 3;
    // Lanes past a row's end rewrite the bytes that follow, which is harmless only if this task owns them.
    const bool in_place = y + 1 < task.rows.bottom && width >= kLanes;
    const Row row{y,
                  in_place ? out : lines.pixels.data(),
                  lines.alpha.data(),
                  lines.slid.data(),
                  lines.photo.data(),
                  lines.mask.data(),
                  lines.mask_row.data()};
    if (job.over_pixels) std::copy_n(out, bytes, lines.behind.data());
    std::fill_n(row.pixels, bytes, 0);
    std::fill_n(row.alpha, width, 0.f);
    for (; run != task.runs.end() && run->y == y; ++run)
      draw_run(cards[run->card], works[run->card].shear, scratch, row, *run, frame_colour);
    if (job.blend) std::transform(row.alpha, row.alpha + width, row.alpha, alpha_of_weights);
    add_background(row, width, lines.behind.data());
    if (!in_place) std::copy_n(row.pixels, bytes, out);
    if (job.alpha) std::transform(row.alpha, row.alpha + width, job.alpha + start, alpha_level);
  }
}

// One call's scratch memory is kept for the next: faulting in fresh pages costs a third as much as drawing.
class Scratch {
 public:
  explicit Scratch(size_t bytes) : block_(bytes < kWorthKeeping ? nullptr : spare_.exchange(nullptr)) {
    if (block_ && block_->bytes >= bytes) return;
    block_.reset();  // first, so that the two blocks are never held together
    block_.reset(new Block{bytes, Bytes(new uint8_t[bytes])});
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
  static constexpr size_t kWorthKeeping = 1 << 20;
  static constexpr size_t kMostKept = 24 << 20;
  static inline std::atomic<Block*> spare_{nullptr};
  std::unique_ptr<Block> block_;
};

std::vector<RowTask> find_tasks(const RasterJob& job, const RasterPlan& plan, Rows rows, Crew& crew) {
  std::vector<RowTask> tasks;
  for (size_t collage = 0; collage < size_t(job.collages); ++collage)
    for (int top = rows.top; top < rows.bottom; top += kRowsPerTask)
      tasks.push_back({collage, {top, lesser(top + kRowsPerTask, rows.bottom)}, {}});
  crew.for_each(tasks.size(), [&](size_t k) {
    RowTask& task = tasks[k];
    std::vector<Run> crossings;
    for (int y = task.rows.top; y < task.rows.bottom; ++y)
      find_runs(&plan.cards[task.collage * job.count], job.count, y, crossings, task.runs);
  });
  return tasks;
}

void scale_textures(const RasterPlan& plan, const std::vector<CardWork>& works, uint8_t* scratch, Crew& crew) {
  constexpr size_t kBandsPerTask = kRowsPerTask / kBand;
  std::vector<std::pair<size_t, size_t>> tasks;
  for (size_t card = 0; card < works.size(); ++card)
    for (size_t band = 0; band < works[card].needed.size(); band += kBandsPerTask) tasks.emplace_back(card, band);
  crew.for_each(tasks.size(), [&](size_t k) {
    const auto [card, first_band] = tasks[k];
    const std::vector<Span>& needed = works[card].needed;
    const std::unique_ptr<uint8_t[]> work(new uint8_t[band_work_bytes(plan.cards[card])]);
    for (size_t band = first_band; band < lesser(first_band + kBandsPerTask, needed.size()); ++band)
      if (!needed[band].empty()) scale_band(plan.cards[card], int(band) * kBand, needed[band], scratch, work.get());
  });
}

// All memory is allocated outside the VECTORISED functions, since an exception cannot pass through one.
void rasterize_strip(const RasterJob& job, Rows rows, Crew& crew) {
  const RasterPlan plan = plan_raster(job, rows);
  const Scratch scratch(plan.scratch_bytes);

  std::vector<CardWork> works(plan.cards.size());
  crew.for_each(plan.cards.size(), [&](size_t k) {
    const CardPlan& card = plan.cards[k];
    works[k].needed.resize((card.scale_y.count + kBand - 1) / kBand);
    if (card.shear_y.taps > 1) {
      works[k].shear.weights = ByteWeights(card.texture_stride, card.shear_y.taps);
      works[k].shear.run_ends.resize(card.shear_y.count);
    }
    fill_tables(card, scratch.get(), works[k].shear);
  });

  const std::vector<RowTask> tasks = find_tasks(job, plan, rows, crew);
  for (const RowTask& task : tasks) {
    for (const Run& run : task.runs) {
      const size_t card = task.collage * job.count + run.card;
      if (!run.pictured.empty()) mark_needed(plan.cards[card], scratch.get(), run, works[card].needed);
    }
  }
  scale_textures(plan, works, scratch.get(), crew);

  int widest_mask = 0;
  for (const CardPlan& card : plan.cards) widest_mask = greater(widest_mask, card.mask.width);
  crew.for_each(tasks.size(), [&](size_t k) {
    Lines lines(job.width, widest_mask);
    const size_t first = tasks[k].collage * job.count;
    draw_rows(job, &plan.cards[first], &works[first], tasks[k], scratch.get(), lines);
  });
}

}  // namespace

// A poster is drawn in strips: its textures would take more memory than the poster itself.
void rasterize_on_cpu(const RasterJob& job, int threads) {
  const size_t pixels = size_t(job.width) * job.height;
#ifdef __GLIBC__
  // Decoding for a poster leaves tens of megabytes of holes in the heap.
  if (pixels > 4 * kStripPixels) malloc_trim(0);
#endif
  Crew crew(pixels * job.collages < kPixelsWorthAThread ? 1 : threads);
  const int rows = job.collages > 1 ? job.height : greater(kStripPixels / job.width, 4 * kRowsPerTask);
  for (int top = 0; top < job.height; top += rows) rasterize_strip(job, {top, lesser(top + rows, job.height)}, crew);
}

}  // namespace collage
