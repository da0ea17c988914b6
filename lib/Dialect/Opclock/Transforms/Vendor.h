#ifndef OPCLOCK_TRANSFORMS_VENDOR_H
#define OPCLOCK_TRANSFORMS_VENDOR_H

#include "mlir/IR/Builders.h"

#include <memory>

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;
} // namespace mlir

namespace opclock {

/// Builds the probe primitives for one family of GPUs, from the LLVM dialect.
class Vendor {
public:
  using Builder = mlir::ImplicitLocOpBuilder;
  virtual ~Vendor() = default;

  /// For "sm_N", "gfx90a" or "gfx942"; an empty chip is any NVIDIA GPU. Null
  /// for other chips.
  static std::unique_ptr<Vendor> forChip(llvm::StringRef chip);

  virtual unsigned warpSize() const = 0;
  virtual unsigned allocaAddressSpace() const = 0;
  virtual mlir::Value readClock(Builder &b, mlir::Type type) const = 0;
  virtual mlir::Value globalTime(Builder &b) const = 0;
  /// `value` is an i16, i32, i64, f32 or f64.
  virtual mlir::Value pin(Builder &b, mlir::Value value) const = 0;
  virtual void settle(Builder &b, mlir::Value word) const = 0;
  /// `shared` is an i32 address in the kernel's shared memory, or null. It is
  /// `dynamic` if a launch may give that memory no size.
  virtual void settleBarrier(Builder &b, mlir::Value shared,
                             bool dynamic) const = 0;
  virtual mlir::Value smId(Builder &b) const = 0;
  virtual mlir::Value warpSlot(Builder &b) const = 0;
  /// LLVM hoists what both arms of a branch start with, and the warp would then
  /// have one first lane for the two. So each `site` gets code of its own.
  virtual mlir::Value firstLane(Builder &b, int site) const = 0;
  virtual mlir::Value joinWarp(Builder &b) const = 0;
  virtual mlir::Value warpSum(Builder &b, mlir::Value value) const = 0;
  virtual void relaxedAdd(Builder &b, mlir::Value address,
                          mlir::Value value) const = 0;
  virtual mlir::Value fetchAdd(Builder &b, mlir::Value address,
                               mlir::Value value) const = 0;
  /// `address` is that of slot 0, and `pair` is two i64.
  virtual void log(Builder &b, mlir::Value address, mlir::Value slot,
                   mlir::Value limit, mlir::ValueRange pair) const = 0;
  /// Upstream's patterns for the gpu dialect on this family.
  virtual void addGpuPatterns(mlir::LLVMTypeConverter &types,
                              mlir::RewritePatternSet &patterns) const = 0;
};

} // namespace opclock

#endif
