// Reading a JPEG's Huffman codes, and passing over the unwanted ones several at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collage::jpeg {

constexpr int kCoefficients = 64;  // in a block
constexpr int kLongestCode = 16;   // bits
constexpr int kWindow = 12;        // bits that one look-up sees
constexpr int kSixteenZeros = 0xF0;

// Bits from bytes that have lost their stuffing. It reads up to kReadAhead bytes past the last bit taken.
class BitReader {
 public:
  static constexpr int kReadAhead = 16;

  explicit BitReader(const uint8_t* bytes) : start_(bytes), next_(bytes) { refill(); }

  // Leaves at least 56 bits. After any one symbol and its value, a window's worth is still there.
  void refill() {
    const uint64_t word = uint64_t(next_[0]) << 56 | uint64_t(next_[1]) << 48 | uint64_t(next_[2]) << 40 |
                          uint64_t(next_[3]) << 32 | uint64_t(next_[4]) << 24 | uint64_t(next_[5]) << 16 |
                          uint64_t(next_[6]) << 8 | uint64_t(next_[7]);
    bits_ |= word >> count_;
    next_ += (63 - count_) >> 3;
    count_ |= 56;
  }

  uint32_t peek(int count) const { return uint32_t(bits_ >> (64 - count)); }

  void skip(int count) {
    bits_ <<= count;
    count_ -= count;
  }

  // A coefficient of 0 to 15 bits. One that begins with a zero is negative.
  int take_value(int size) {
    const int magnitude = int(bits_ >> 1 >> (63 - size));
    const int is_negative = int(~bits_ >> 63);
    skip(size);
    return magnitude - (is_negative << size) + is_negative;
  }

  int64_t bits_taken() const { return 8 * (next_ - start_) - count_; }

 private:
  const uint8_t* start_;
  const uint8_t* next_;
  uint64_t bits_ = 0;
  unsigned count_ = 0;
};

struct Symbol {
  uint8_t length = 0;  // of its code; 0 where there is no such code
  uint8_t value = 0;

  int zeros() const { return value >> 4; }
  int size() const { return value & 15; }
  bool ends_block() const { return size() == 0 && value != kSixteenZeros; }
};

// All the symbols whose codes lie in one window, as a single step.
struct alignas(4) Leap {
  uint8_t bits = 0;
  uint8_t coefficients = 0;
  bool ends_block = false;
};

class HuffmanTable {
 public:
  // As a DHT segment has it: how many codes there are of each length, then their values.
  explicit HuffmanTable(std::string_view definition) {
    size_t next_value = kLongestCode;
    uint32_t code = 0;  // aligned to the left of 16 bits
    for (int length = 1; length <= kLongestCode && definition.size() > kLongestCode; ++length) {
      const uint32_t span = 1u << (kLongestCode - length);
      first_code_[length] = code;
      first_value_[length] = next_value;
      for (int k = 0; k < uint8_t(definition[length - 1]); ++k, ++next_value, code += span) {
        if (next_value >= definition.size() || next_value >= values_.size() || code >> kLongestCode) return;
        values_[next_value] = uint8_t(definition[next_value]);
        for (uint32_t window = 0; window < span >> kBeyondWindow; ++window)
          short_codes_[(code >> kBeyondWindow) + window] = {uint8_t(length), values_[next_value]};
      }
      end_code_[length] = code;
    }
  }

  Symbol take(BitReader& reader) const {
    Symbol symbol = short_codes_[reader.peek(kWindow)];
    reader.refill();
    if (!symbol.length) symbol = long_code(reader.peek(kLongestCode));
    reader.skip(symbol.length);
    return symbol;
  }

  // Where the window holds no whole code, the leap is too long for any block.
  Leap leap_over(uint32_t window) const {
    int bits = 0;
    int coefficients = 0;
    bool ends_block = false;
    while (bits < kWindow && coefficients < kCoefficients && !ends_block) {
      const Symbol symbol = short_codes_[(window << bits) % (1 << kWindow)];
      if (!symbol.length || bits + symbol.length > kWindow) break;
      bits += symbol.length + symbol.size();
      ends_block = symbol.ends_block();
      if (!ends_block) coefficients += symbol.zeros() + 1;
    }
    return {uint8_t(bits), uint8_t(bits ? coefficients : kCoefficients), ends_block};
  }

 private:
  static constexpr int kBeyondWindow = kLongestCode - kWindow;

  Symbol long_code(uint32_t code) const {
    for (int length = kWindow + 1; length <= kLongestCode; ++length)
      if (code >= first_code_[length] && code < end_code_[length])
        return {uint8_t(length),
                values_[first_value_[length] + ((code - first_code_[length]) >> (kLongestCode - length))]};
    return {};
  }

  std::array<Symbol, 1 << kWindow> short_codes_{};
  std::array<uint8_t, kLongestCode + 256> values_{};
  std::array<uint32_t, kLongestCode + 1> first_code_{}, end_code_{};
  std::array<size_t, kLongestCode + 1> first_value_{};
};

}  // namespace collage::jpeg
