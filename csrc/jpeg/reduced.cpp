#include "jpeg/reduced.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "common.h"
#include "jpeg/huffman.h"

namespace collage::jpeg {
namespace {

constexpr int kMostSamples = 16;  // of a decoded block: half-resolution colour at a quarter of the size is 4x4
constexpr int kMostBlocks = 12;   // in an MCU
// No damage can make an MCU longer, so the end of the data is checked only between MCUs.
constexpr size_t kLongestUnit = kMostBlocks * kCoefficients * 4 + BitReader::kReadAhead;
constexpr double kPi = 3.14159265358979323846;

// Decodes one component's blocks into samples at the output's resolution, a row of MCUs at a time.
struct Plane {
  Plane(const Component& component, int unit_width, int unit_height, int stride)
      : across(component.across),
        down(component.down),
        block_width(unit_width / across),
        block_height(unit_height / down),
        stride(stride),
        dc(component.dc_table),
        ac(component.ac_table),
        samples(size_t(stride) * unit_height) {
    for (uint32_t window = 0; window < leaps.size(); ++window) leaps[window] = ac.leap_over(window);
    int k = 0;
    for (int diagonal = 0; diagonal < 8; ++diagonal) {
      for (int step = 0; step <= diagonal; ++step, ++k) {  // the zigzag order
        const int v = diagonal % 2 ? step : diagonal - step;
        const int u = diagonal - v;
        if (u >= block_width || v >= block_height) continue;
        wanted = k + 1;
        for (int sample = 0; sample < block_width * block_height; ++sample)
          basis[k][sample] = float(uint8_t(component.quantization[k]) * cosine(u, sample % block_width, block_width) *
                                   cosine(v, sample / block_width, block_height));
      }
    }
  }

  // One axis of the inverse DCT, sampled at the centres of `side` pixels.
  static double cosine(int frequency, int pixel, int side) {
    return frequency ? 0.5 * std::cos((pixel + 0.5) * frequency * kPi / side) : std::sqrt(0.125);
  }

  template <int kWidth, int kHeight>
  bool decode_block(BitReader& reader, float* out) {
    constexpr int kSamples = kWidth * kHeight;
    Symbol symbol = dc.take(reader);
    if (!symbol.length || symbol.zeros()) return false;
    mean = int16_t(mean + reader.take_value(symbol.size()));
    float block[kSamples];
    for (int i = 0; i < kSamples; ++i) block[i] = mean * basis[0][i];

    int k = 1;
    while (k < wanted) {
      symbol = ac.take(reader);
      if (symbol.ends_block()) break;
      k += symbol.zeros();
      const float value = float(reader.take_value(symbol.size()));
#pragma omp simd
      for (int i = 0; i < kSamples; ++i) block[i] += value * basis[k][i];
      ++k;
    }
    for (int y = 0; y < kHeight; ++y) std::memcpy(out + y * stride, block + y * kWidth, sizeof(float) * kWidth);
    return k < wanted ? symbol.length > 0 : skip_block(reader, k);
  }

  // From coefficient k to the block's end.
  bool skip_block(BitReader& reader, int k) const {
    while (k < kCoefficients) {
      const Leap leap = leaps[reader.peek(kWindow)];
      if (k + leap.coefficients < kCoefficients) {
        reader.refill();
        reader.skip(leap.bits);
        if (leap.ends_block) return true;
        k += leap.coefficients;
      } else {  // a block that is full has no end code, so a leap could run into the next one
        const Symbol symbol = ac.take(reader);
        if (symbol.ends_block()) return symbol.length > 0;
        reader.skip(symbol.size());
        k += symbol.zeros() + 1;
      }
    }
    return k == kCoefficients;
  }

  template <int kWidth, int kHeight>
  bool decode_blocks(BitReader& reader, int column) {
    for (int y = 0; y < down; ++y)
      for (int x = 0; x < across; ++x)
        if (!decode_block<kWidth, kHeight>(reader, &samples[y * kHeight * stride + (column * across + x) * kWidth]))
          return false;
    return true;
  }

  // Its share of the MCU in that column.
  bool decode_unit(BitReader& reader, int column) {
    const auto is = [&](int width, int height) { return block_width == width && block_height == height; };
    if (is(2, 2)) return decode_blocks<2, 2>(reader, column);
    if (is(4, 4)) return decode_blocks<4, 4>(reader, column);
    if (is(4, 2)) return decode_blocks<4, 2>(reader, column);
    if (is(2, 4)) return decode_blocks<2, 4>(reader, column);
    if (is(2, 1)) return decode_blocks<2, 1>(reader, column);
    if (is(1, 2)) return decode_blocks<1, 2>(reader, column);
    return decode_blocks<1, 1>(reader, column);
  }

  int across, down, block_width, block_height, stride;
  int wanted = 1;    // how many of the first coefficients show at this scale
  int16_t mean = 0;  // the last block's DC coefficient
  HuffmanTable dc, ac;
  std::array<Leap, 1 << kWindow> leaps;
  float basis[kCoefficients][kMostSamples] = {};  // what one step of each coefficient adds to the samples
  std::vector<float> samples;
};

// The scan's data, one restart interval at a time, without the zero that is stuffed after each 0xFF.
class Intervals {
 public:
  explicit Intervals(std::string_view data) : rest_(data) { bytes_.reserve(data.size() + kLongestUnit); }

  BitReader next() {
    bytes_.clear();
    while (true) {
      const size_t run = std::min(rest_.find('\xFF'), rest_.size());
      const bool is_stuffed = run + 1 < rest_.size() && rest_[run + 1] == 0;
      bytes_.append(rest_.substr(0, run + is_stuffed));
      rest_.remove_prefix(run + 2 * is_stuffed);
      if (!is_stuffed) break;
    }
    bits_ = 8 * int64_t(bytes_.size());
    bytes_.append(kLongestUnit, 0);
    return BitReader(reinterpret_cast<const uint8_t*>(bytes_.data()));
  }

  bool pass_restart_marker() {
    const char expected[] = {'\xFF', char(0xD0 + restarts_++ % 8)};
    if (rest_.substr(0, 2) != std::string_view(expected, 2)) return false;
    rest_.remove_prefix(2);
    return true;
  }

  int64_t bits_left(const BitReader& reader) const { return bits_ - reader.bits_taken(); }

 private:
  std::string_view rest_;
  std::string bytes_;
  int64_t bits_ = 0;
  int restarts_ = 0;
};

uint8_t to_level(float sample) { return uint8_t(clamp(int(sample + 128.5f), 0, 255)); }

void to_rgb(const float* luma, const float* blue, const float* red, int width, uint8_t* out) {
#pragma omp simd
  for (int x = 0; x < width; ++x) {
    out[3 * x] = to_level(luma[x] + 1.402f * red[x]);
    out[3 * x + 1] = to_level(luma[x] - 0.344136f * blue[x] - 0.714136f * red[x]);
    out[3 * x + 2] = to_level(luma[x] + 1.772f * blue[x]);
  }
}

}  // namespace

VECTORISED bool decode_reduced(const Scan& scan, uint8_t* pixels) {
  // Cameras pad an interval by a few bytes. More is a sign that the codes were misread.
  constexpr int kMostPadding = 8 * 16;
  int unit_width = 0;
  int unit_height = 0;
  for (const Component& component : scan.components) {
    unit_width = greater(unit_width, component.across * scan.block_side);
    unit_height = greater(unit_height, component.down * scan.block_side);
  }
  const int columns = (scan.width + unit_width - 1) / unit_width;
  const int stride = columns * unit_width;
  std::vector<Plane> planes;
  planes.reserve(kComponents);
  for (const Component& component : scan.components) planes.emplace_back(component, unit_width, unit_height, stride);

  Intervals intervals(scan.data);
  BitReader reader = intervals.next();
  int64_t units_left = scan.restart_interval ? scan.restart_interval : INT64_MAX;
  for (int top = 0; top < scan.height; top += unit_height) {
    for (int column = 0; column < columns; ++column, --units_left) {
      if (!units_left) {
        if (intervals.bits_left(reader) > kMostPadding || !intervals.pass_restart_marker()) return false;
        reader = intervals.next();
        units_left = scan.restart_interval;
        for (Plane& plane : planes) plane.mean = 0;
      }
      for (Plane& plane : planes)
        if (!plane.decode_unit(reader, column)) return false;
      if (intervals.bits_left(reader) < 0) return false;
    }
    for (int y = 0; y < lesser(unit_height, scan.height - top); ++y)
      to_rgb(&planes[0].samples[y * stride], &planes[1].samples[y * stride], &planes[2].samples[y * stride], scan.width,
             pixels + size_t(top + y) * scan.width * 3);
  }
  return intervals.bits_left(reader) <= kMostPadding;
}

}  // namespace collage::jpeg
