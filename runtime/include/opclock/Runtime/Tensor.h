#ifndef OPCLOCK_RUNTIME_TENSOR_H
#define OPCLOCK_RUNTIME_TENSOR_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace opclock::rt {

/// `Bool` takes one byte, which is 0 or 1.
enum class DType : uint8_t { Bool, I32, I64, F32, F64 };

struct TensorType {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;

  bool operator==(const TensorType &) const = default;
};

/// A dense row-major tensor on the host.
struct Tensor {
  TensorType type;
  std::vector<std::byte> data;
};

int64_t byteWidth(DType dtype);
int64_t elementCount(const TensorType &type);
int64_t byteSize(const TensorType &type);
/// Such as "64x1024xf32".
std::string toString(const TensorType &type);

} // namespace opclock::rt

#endif
