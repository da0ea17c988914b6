#include "opclock/Dialect/Opclock/Manifest.h"

#include "opclock/Dialect/Opclock/Ops.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace opclock;

static constexpr StringLiteral kRoleKey = "opclock.role";
static constexpr StringLiteral kScopeKey = "opclock.in";

static void writeJson(llvm::json::OStream &json, Attribute attr) {
  if (auto flag = dyn_cast<BoolAttr>(attr))
    return json.value(flag.getValue());
  if (auto number = dyn_cast<IntegerAttr>(attr))
    return json.value(number.getValue().getSExtValue());
  if (auto text = dyn_cast<StringAttr>(attr))
    return llvm::json::isUTF8(text) ? json.value(text.getValue())
                                    : json.value(llvm::json::fixUTF8(text));
  if (auto array = dyn_cast<ArrayAttr>(attr))
    return json.array([&] {
      for (Attribute element : array)
        writeJson(json, element);
    });
  auto dictionary = dyn_cast<DictionaryAttr>(attr);
  if (!dictionary)
    return json.value(nullptr);
  json.object([&] {
    for (NamedAttribute entry : dictionary) {
      json.attributeBegin(entry.getName());
      writeJson(json, entry.getValue());
      json.attributeEnd();
    }
  });
}

std::optional<std::string> opclock::getManifestJson(Operation *kernel) {
  Attribute manifest = kernel->getAttr(kManifestAttr);
  if (!manifest)
    return std::nullopt;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  writeJson(json, manifest);
  return text;
}

FileLineColLoc opclock::findFileLocation(Location loc) {
  return loc->findInstanceOf<FileLineColLoc>();
}

std::string opclock::describeLocation(Location loc) {
  FileLineColLoc place = findFileLocation(loc);
  if (!place)
    return "";
  return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn());
}

Location opclock::withSite(Location loc, Site site) {
  Builder builder(loc.getContext());
  NamedAttrList fields;
  fields.set(kRoleKey, builder.getI32IntegerAttr(static_cast<int>(site.role)));
  if (site.scope)
    fields.set(kScopeKey, builder.getI32IntegerAttr(*site.scope));
  return FusedLoc::get(loc.getContext(), loc,
                       fields.getDictionary(loc.getContext()));
}

Site opclock::getSite(Location loc) {
  Site site;
  auto fused = dyn_cast<FusedLocWith<DictionaryAttr>>(loc);
  if (!fused)
    return site;
  if (auto role = fused.getMetadata().getAs<IntegerAttr>(kRoleKey))
    site.role = static_cast<Role>(role.getInt());
  if (auto scope = fused.getMetadata().getAs<IntegerAttr>(kScopeKey))
    site.scope = static_cast<int>(scope.getInt());
  return site;
}
