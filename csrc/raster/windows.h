// Cuts windows out of photos or feature maps. Each output cell is the mean over its part of the window.
#pragma once

#include "common.h"

namespace collage {

template <class Value>
struct WindowJob {
  const Value* sources;  // [batch, height, width, channels], with the strides below
  ptrdiff_t batch_stride, row_stride, pixel_stride;
  int batch, height, width, channels;
  const Box* windows;  // [batch, count], in shares of the source
  int count, rows, columns;
  float* out;  // [batch, count, rows, columns, channels]
};

// The pixels that one output cell covers along an axis.
struct Interval {
  float low, high;
  int first, last;

  HOST_DEVICE Interval(double from, double step, int cell, int pixels) {
    low = float((from + cell * step) * pixels);
    high = float((from + (cell + 1) * step) * pixels);
    first = clamp(int(low), 0, pixels - 1);
    last = clamp(int(ceilf(high)) - 1, first, pixels - 1);
  }
  HOST_DEVICE float share(int pixel) const {
    return first == last ? 1 : overlap(low, high, float(pixel), float(pixel + 1)) / (high - low);
  }
};

template <class Value>
struct CutWindowRow {
  WindowJob<Value> job;

  HOST_DEVICE void operator()(size_t source, size_t i) const {
    const size_t window = source * job.count + i / job.rows;
    const Box box = job.windows[window];
    const int row = int(i % job.rows), channels = job.channels;
    const Interval down(box.top, (box.bottom - box.top) / job.rows, row, job.height);
    const double step = (box.right - box.left) / job.columns;
    float* __restrict out = job.out + (window * job.rows + row) * job.columns * channels;
    for (int k = 0; k < job.columns * channels; ++k) out[k] = 0;
    for (int column = 0; column < job.columns; ++column, out += channels) {
      const Interval across(box.left, step, column, job.width);
      for (int y = down.first; y <= down.last; ++y)
        for (int x = across.first; x <= across.last; ++x) {
          const Value* pixel = job.sources + source * job.batch_stride + y * job.row_stride + x * job.pixel_stride;
          const float share = down.share(y) * across.share(x);
          for (int c = 0; c < channels; ++c) out[c] += share * pixel[c];
        }
    }
  }
};

template <class Value, class Executor>
void run(WindowJob<Value> job, Executor& executor) {
  job.windows = executor.upload(job.windows, size_t(job.batch) * job.count);
  executor.for_each(job.batch, size_t(job.count) * job.rows, CutWindowRow<Value>{job});
}

}  // namespace collage
