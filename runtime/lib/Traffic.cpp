#include "Traffic.h"

#include <algorithm>
#include <set>

namespace opclock::rt {

BundleTraffic leastTraffic(const Bundle &bundle) {
  BundleTraffic traffic;
  Traffic ofKernels;
  std::set<int> taken;
  for (const Kernel &kernel : bundle.kernels) {
    Traffic counted;
    for (int position :
         std::set(kernel.arguments.begin(), kernel.arguments.end())) {
      const DeviceTensor &tensor = bundle.tensors[position];
      uint64_t bytes = byteSize(tensor.type);
      bool first = taken.insert(position).second;
      bool scratch = tensor.storage == Storage::Scratch;
      if (tensor.storage == Storage::Zeroed)
        continue;
      (first && scratch ? counted.written : counted.read) += bytes;
      if (first && !scratch)
        traffic.whole.read += bytes;
      else if (first && std::ranges::count(bundle.outputs, position) != 0)
        traffic.whole.written += bytes;
    }
    if (kernel.bytesRead != 0 || kernel.bytesWritten != 0)
      counted = {kernel.bytesRead, kernel.bytesWritten};
    traffic.kernels.push_back(counted);
    ofKernels.read += counted.read;
    ofKernels.written += counted.written;
  }
  // A gather or a slice reads only a part of its input.
  traffic.whole.read = std::min(traffic.whole.read, ofKernels.read);
  traffic.whole.written = std::min(traffic.whole.written, ofKernels.written);
  return traffic;
}

} // namespace opclock::rt
