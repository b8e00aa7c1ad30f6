// A sequential YCbCr JPEG at a quarter or an eighth of its size.
//
// libjpeg decodes every coefficient even at these scales, and that is most of a collage's time. Here, only the few
// lowest frequencies of a block are decoded, and the rest are passed over.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace collage::jpeg {

constexpr int kComponents = 3;

struct Component {
  int across, down;          // its blocks in a minimum coded unit (MCU): 1 or 2
  std::string quantization;  // 64 steps, in zigzag order
  std::string dc_table, ac_table;
};

struct Scan {
  std::string_view data;  // from the first coded byte to the end of the file
  std::array<Component, kComponents> components;
  int restart_interval;  // in MCUs, or 0
  int block_side;        // the output pixels along a full-resolution block: 1 or 2
  int width, height;     // of the output
};

// Fills [height, width, 3] RGB. False if the data is not exactly one whole scan; libjpeg can then say what is wrong.
bool decode_reduced(const Scan& scan, uint8_t* pixels);

}  // namespace collage::jpeg
