// Four doubles in plain C++. See tiles.hpp on linkage.
#pragma once

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

struct PlainQuad {
  double lane[4];

  template <class Lane>
  static HEDGEROW_INLINE PlainQuad each(Lane at) {
    return {{at(0), at(1), at(2), at(3)}};
  }

  static PlainQuad of(double a, double b, double c, double d) { return {{a, b, c, d}}; }
  static PlainQuad all(double value) { return of(value, value, value, value); }
  static PlainQuad if_less(PlainQuad a, PlainQuad b, PlainQuad yes, PlainQuad no) {
    return each([&](int i) { return a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i]; });
  }
  static PlainQuad min(PlainQuad a, PlainQuad b) { return if_less(a, b, a, b); }
  static PlainQuad max(PlainQuad a, PlainQuad b) { return if_less(a, b, b, a); }

  PlainQuad operator+(PlainQuad b) const {
    return each([&](int i) { return lane[i] + b.lane[i]; });
  }
  PlainQuad operator-(PlainQuad b) const {
    return each([&](int i) { return lane[i] - b.lane[i]; });
  }
  PlainQuad least() const {
    return min(min(all(lane[0]), all(lane[1])), min(all(lane[2]), all(lane[3])));
  }
  double front() const { return lane[0]; }
  void store(double* out) const {
    for (int i = 0; i < 4; ++i) out[i] = lane[i];
  }
};

}  // namespace
}  // namespace hedgerow::kernels
