#include "Locations.h"

#include "opclock/Dialect/Opclock/Manifest.h"
#include "opclock/Dialect/Opclock/Ops.h"

using namespace mlir;

std::optional<int> opclock::fuser::lineIn(StringRef path, Location loc) {
  std::optional<int> line;
  loc->walk([&](Location part) {
    if (auto file = dyn_cast<FileLineColLoc>(part);
        file && file.getFilename() == path)
      line = file.getLine();
    return WalkResult::advance();
  });
  return line;
}

std::string opclock::fuser::located(Location loc, const Twine &message) {
  // `Source` puts the place in the input last.
  SmallVector<FileLineColLoc> places;
  loc->walk([&](Location part) {
    if (auto file = dyn_cast<FileLineColLoc>(part))
      places.push_back(file);
    return WalkResult::advance();
  });
  if (places.empty())
    return message.str();
  std::string text = describeLocation(places.back()) + ": " + message.str();
  if (places.front().getFilename() != places.back().getFilename())
    text += " (from " + describeLocation(places.front()) + ")";
  return text;
}
