#include "Tolerance.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

namespace opclock::fuser::reference {
namespace {

/// The error allowed in any float, in rounding units of |value| + rms.
constexpr double kRoundingUnits = 16;
/// The measured sensitivity is a sample, which can be small by chance.
constexpr double kFloatMargin = 16;
constexpr double kIntegerMargin = 4;

template <typename T>
std::span<const T> elements(const rt::Tensor &tensor) {
  return {reinterpret_cast<const T *>(tensor.data.data()),
          tensor.data.size() / sizeof(T)};
}

template <typename From, typename To>
std::vector<std::byte> convertElements(const rt::Tensor &tensor) {
  std::span<const From> from = elements<From>(tensor);
  std::vector<std::byte> bytes(from.size() * sizeof(To));
  std::ranges::transform(from, reinterpret_cast<To *>(bytes.data()),
                         [](From value) { return static_cast<To>(value); });
  return bytes;
}

double distance(double a, double b) { return std::abs(a - b); }

/// Subtracts first, since a double can't tell big integers apart.
template <std::integral T>
double distance(T a, T b) {
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                             static_cast<uint64_t>(std::min(a, b)));
}

template <typename T>
void raise(std::vector<double> &sensitivity, const rt::Tensor &exact,
           const rt::Tensor &noisy) {
  std::span<const T> a = elements<T>(exact), b = elements<T>(noisy);
  sensitivity.resize(a.size());
  for (size_t i = 0; i < a.size(); ++i)
    if (double change = distance(a[i], b[i]); std::isfinite(change))
      sensitivity[i] = std::max(sensitivity[i], change);
}

/// The median magnitude of the values that `counts` accepts, from a sample of a
/// few thousand; 0 if there are none.
double medianSize(std::span<const double> values, bool (*counts)(double)) {
  std::vector<double> sample;
  for (size_t i = 0; i < values.size(); i += (values.size() / 4096) | 1)
    if (counts(values[i]))
      sample.push_back(std::abs(values[i]));
  if (sample.empty())
    return 0;
  auto middle = sample.begin() + (std::ssize(sample) - 1) / 2;
  std::ranges::nth_element(sample, middle);
  return *middle;
}

/// The rms of the finite values, but no more than a thousand times the median
/// of those that aren't zero: one huge element, as a mask of -1e30 or a pole
/// gives, must not excuse all the others.
double typicalSize(std::span<const double> values) {
  double typical =
      medianSize(values, [](double value) { return std::isnormal(value); });
  if (typical == 0)
    return 0;
  double squares = 0, count = 0;
  for (double value : values) {
    if (std::isfinite(value)) {
      squares += (value / typical) * (value / typical);
      ++count;
    }
  }
  return typical * std::min(std::sqrt(squares / count), 1e3);
}

} // namespace

rt::Tensor convert(rt::Tensor tensor, rt::DType dtype) {
  if (tensor.type.dtype == dtype)
    return tensor;
  tensor.data = dtype == rt::DType::F64
                    ? convertElements<float, double>(tensor)
                    : convertElements<double, float>(tensor);
  tensor.type.dtype = dtype;
  return tensor;
}

void raiseSensitivity(std::vector<double> &sensitivity, const rt::Tensor &exact,
                      const rt::Tensor &noisy) {
  if (exact.type.dtype == rt::DType::Bool)
    raise<uint8_t>(sensitivity, exact, noisy);
  else if (exact.type.dtype == rt::DType::I32)
    raise<int32_t>(sensitivity, exact, noisy);
  else if (exact.type.dtype == rt::DType::I64)
    raise<int64_t>(sensitivity, exact, noisy);
  else
    raise<double>(sensitivity, exact, noisy);
}

std::vector<double> toTolerance(std::vector<double> sensitivity,
                                const rt::Tensor &exact, double roundingUnit) {
  if (exact.type.dtype != rt::DType::F64) {
    for (double &entry : sensitivity)
      entry *= kIntegerMargin;
    return sensitivity;
  }

  std::span<const double> values = elements<double>(exact);
  double size = typicalSize(values);
  // Among millions of elements, the noise cancels in some.
  double usual = medianSize(sensitivity, [](double) { return true; });
  // Below the normal range the spacing of floats no longer shrinks.
  double least = roundingUnit >= FLT_EPSILON ? FLT_MIN : DBL_MIN;

  double relative = kRoundingUnits * roundingUnit;
  for (size_t i = 0; i < values.size(); ++i) {
    double own = std::isfinite(values[i]) ? std::abs(values[i]) : 0;
    sensitivity[i] = relative * own + relative * (size + least) +
                     kFloatMargin * std::max(sensitivity[i], usual);
  }
  return sensitivity;
}

} // namespace opclock::fuser::reference
