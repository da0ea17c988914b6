#include "JsonReader.h"

#include "Fail.h"

#include <nlohmann/json.hpp>

namespace opclock::rt {
namespace {

constexpr int DeepestNesting = 64;

/// The parser would take gigabytes to find that a file of brackets is wrong.
void checkNesting(std::string_view text, const std::string &origin) {
  int64_t depth = 0;
  bool inString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"')
      inString = !inString;
    else if (inString)
      at += c == '\\';
    else if (c == ']' || c == '}')
      --depth;
    else if ((c == '[' || c == '{') && ++depth > DeepestNesting)
      fail("{}: at byte {}: nested deeper than the limit of {}", origin, at,
           DeepestNesting);
  }
}

/// The parser's message without its error code, or the file's own bytes.
std::string_view describe(const nlohmann::json::exception &error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  return message.substr(0, std::min<size_t>(message.find("; last read"), 200));
}

nlohmann::json parse(std::string_view text, const std::string &origin,
                     std::string_view what) {
  if (text.starts_with("\xef\xbb\xbf"))
    text.remove_prefix(3);
  size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos)
    fail("{}: the file is empty", origin);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail("{}: the file is UTF-16; save it as UTF-8", origin);
  if (text[start] != '{')
    fail("{}: not an opclock {}: it is not a JSON object", origin, what);
  checkNesting(text, origin);
  try {
    return nlohmann::json::parse(text.data(), text.data() + text.size());
  } catch (const nlohmann::json::parse_error &error) {
    fail("{}: {}: {}", origin,
         error.byte > text.size() ? "truncated" : "bad JSON", describe(error));
  } catch (const nlohmann::json::exception &error) {
    fail("{}: bad JSON: {}", origin, describe(error));
  }
}

} // namespace

struct JsonReader::Document {
  nlohmann::json top;
  std::string origin;
};

JsonReader::JsonReader(std::shared_ptr<const Document> document,
                       const nlohmann::json &value, std::string path)
    : document(std::move(document)), value(&value), path(std::move(path)) {}

JsonReader JsonReader::open(std::string_view text, const std::string &origin,
                            std::string_view what) {
  auto document = std::make_shared<Document>();
  document->top = parse(text, origin, what);
  document->origin = origin;
  JsonReader top(document, document->top, "");
  std::optional<JsonReader> format = top.find("format");
  if (!format || !format->value->is_string())
    fail("{}: not an opclock {}: it names no \"format\"", origin, what);
  if (format->string() != fmt::format("opclock-{}", what))
    fail("{}: not an opclock {}: its format is {}", origin, what,
         quote(format->string()));
  if (int version = top["version"].integer(1); version != 1)
    fail("{}: the {} has version {}, from a newer opclock; this one reads "
         "version 1",
         origin, what, version);
  return top;
}

void JsonReader::reject(std::string_view problem) const {
  fail("{}: {}{}{}", document->origin, path, path.empty() ? "" : ": ", problem);
}

void JsonReader::expected(std::string_view what) const {
  std::string got = value->type_name();
  if (value->is_string())
    got = quote(value->get_ref<const std::string &>());
  else if (value->is_primitive())
    got = value->dump();
  reject(fmt::format("expected {}, got {}", what, got));
}

bool JsonReader::has(const char *key) const {
  if (!value->is_object())
    expected("an object");
  return value->contains(key);
}

JsonReader JsonReader::operator[](const char *key) const {
  if (!has(key))
    reject(fmt::format("\"{}\" is missing", key));
  return {document, value->at(key), path.empty() ? key : path + "." + key};
}

std::optional<JsonReader> JsonReader::find(const char *key) const {
  if (!has(key) || value->at(key).is_null())
    return std::nullopt;
  return (*this)[key];
}

std::vector<JsonReader> JsonReader::items(size_t most) const {
  if (!value->is_array())
    expected("an array");
  if (value->size() > most)
    reject(fmt::format("has {} entries; the limit is {}", value->size(), most));
  std::vector<JsonReader> result;
  for (const nlohmann::json &item : *value)
    result.push_back(
        {document, item, fmt::format("{}[{}]", path, result.size())});
  return result;
}

std::vector<JsonReader> JsonReader::itemsOrNone(const char *key) const {
  std::optional<JsonReader> array = find(key);
  return array ? array->items() : std::vector<JsonReader>();
}

bool JsonReader::isNull() const { return value->is_null(); }

std::string JsonReader::string() const {
  if (!value->is_string())
    expected("a string");
  return value->get<std::string>();
}

bool JsonReader::boolean() const {
  if (!value->is_boolean())
    expected("true or false");
  return value->get<bool>();
}

uint64_t JsonReader::count() const {
  if (!value->is_number_unsigned())
    expected("an integer from 0 to 2^64 - 1");
  return value->get<uint64_t>();
}

int JsonReader::integer(int least, int most) const {
  if (!value->is_number_unsigned() || std::cmp_less(count(), least) ||
      std::cmp_greater(count(), most))
    expected(fmt::format("an integer from {} to {}", least, most));
  return static_cast<int>(count());
}

double JsonReader::real(double most) const {
  if (!value->is_number() || value->get<double>() < 0 ||
      value->get<double>() > most)
    expected(fmt::format("a number from 0 to {:g}", most));
  return value->get<double>();
}

size_t JsonReader::choice(std::span<const std::string_view> names) const {
  auto found = std::ranges::find(names, string());
  if (found != names.end())
    return found - names.begin();
  std::string list;
  for (std::string_view name : names)
    list += fmt::format("{}{}", list.empty() ? "one of " : ", ", name);
  expected(list);
}

void JsonReader::get(const char *key, std::string &into) const {
  if (auto member = find(key))
    into = member->string();
}

void JsonReader::get(const char *key, bool &into) const {
  if (auto member = find(key))
    into = member->boolean();
}

void JsonReader::get(const char *key, int &into) const {
  if (auto member = find(key))
    into = member->integer();
}

void JsonReader::get(const char *key, uint64_t &into) const {
  if (auto member = find(key))
    into = member->count();
}

void JsonReader::get(const char *key, double &into) const {
  if (auto member = find(key))
    into = member->real();
}

} // namespace opclock::rt
