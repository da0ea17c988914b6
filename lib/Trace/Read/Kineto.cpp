#include "HostCalls.h"
#include "JsonCursor.h"
#include "Number.h"
#include "Readers.h"

namespace opclock::trace {
namespace {

constexpr int MicrosecondScale = 3;
constexpr size_t MostHostCalls = 100'000'000;

/// An event's members, as they are written.
struct Event {
  std::string_view ph, cat, name, pid, tid, ts, dur;
  /// From the opening brace to the end of the window.
  std::string_view args;
  bool strayQuotes = false;
};

struct Arguments {
  std::string_view device, stream, dims, types;
  HostCalls::Ids ids;
};

enum class Category : uint8_t {
  Kernel,
  Copy,
  Operator,
  Runtime,
  Python,
  Other
};

Category categoryOf(std::string_view cat) {
  if (cat == "kernel" || cat == "Kernel")
    return Category::Kernel;
  if (cat == "cpu_op" || cat == "Operator")
    return Category::Operator;
  if (cat == "cuda_runtime" || cat == "cuda_driver" || cat == "Runtime")
    return Category::Runtime;
  if (cat == "python_function")
    return Category::Python;
  if (cat == "gpu_memcpy" || cat == "gpu_memset" || cat == "Memcpy" ||
      cat == "Memset")
    return Category::Copy;
  return Category::Other;
}

Event scanEvent(JsonCursor &cursor) {
  Event event;
  cursor.members([&](std::string_view key) {
    if (key == "args" && cursor.peek() == '{')
      event.args = cursor.rest();
    std::string_view value = key == "name" ? cursor.name() : cursor.value();
    if (key == "ph")
      event.ph = value;
    else if (key == "cat")
      event.cat = value;
    else if (key == "name")
      event.name = value;
    else if (key == "pid")
      event.pid = value;
    else if (key == "tid")
      event.tid = value;
    else if (key == "ts")
      event.ts = value;
    else if (key == "dur")
      event.dur = value;
  });
  return event;
}

int64_t integerOrZero(std::string_view text) {
  return parseDecimal(text, 0).value_or(Decimal()).value;
}

Arguments scanArguments(const Event &event) {
  Arguments args{event.pid, event.tid};
  if (event.args.empty())
    return args;
  JsonCursor cursor(event.args, event.strayQuotes);
  cursor.members([&](std::string_view key) {
    bool isArray = cursor.peek() == '[';
    std::string_view value = cursor.value(/*depth=*/1);
    if (key == "correlation")
      args.ids.correlation = integerOrZero(value);
    else if (key == "External id" || key == "external id")
      args.ids.external = integerOrZero(value);
    else if (key == "device")
      args.device = value;
    else if (key == "stream")
      args.stream = value;
    else if (isArray && (key == "Input Dims" || key == "Input dims"))
      args.dims = value;
    else if (isArray && key == "Input type")
      args.types = value;
  });
  return args;
}

int64_t nanoseconds(std::string_view text, std::string_view key) {
  if (text.empty())
    fail("it has no \"{}\"", key);
  std::optional<Decimal> time = parseDecimal(text, MicrosecondScale);
  if (!time)
    fail("its \"{}\" is {}, which is no time in microseconds", key,
         quote(text));
  return time->value;
}

/// 0 for an argument that is no tensor, such as "Scalar".
int elementBytes(std::string_view type) {
  if (containsAny(type, {"complex<double"}))
    return 16;
  if (containsAny(type, {"complex<float", "double", "long"}))
    return 8;
  if (containsAny(type, {"Half", "BFloat16", "short"}))
    return 2;
  if (containsAny(type, {"bool", "char", "Float8", "Float4"}))
    return 1;
  return isAnyOf(type, {"float", "int", "unsigned int"}) ? 4 : 0;
}

/// Empty if the shapes don't cover every tensor, as with a list of them.
std::vector<TensorShape> parseInputs(const Arguments &args) {
  std::vector<std::string_view> types;
  JsonCursor typeCursor(args.types), cursor(args.dims);
  typeCursor.elements([&] { types.push_back(typeCursor.value()); });
  std::vector<TensorShape> tensors;
  size_t position = 0;
  bool complete = true;
  cursor.elements([&] {
    std::string_view type = position < types.size() ? types[position++] : "";
    complete &= type != "TensorList";
    TensorShape tensor{{}, elementBytes(type)};
    if (tensor.elementBytes == 0 || cursor.peek() != '[') {
      cursor.value();
      return;
    }
    cursor.elements(
        [&] { tensor.dims.push_back(integerOrZero(cursor.value())); });
    tensors.push_back(std::move(tensor));
  });
  return complete ? tensors : std::vector<TensorShape>();
}

class KinetoReader {
public:
  KinetoReader(Input &input, Builder &builder)
      : input(input), builder(builder), trace(builder.trace) {}

  void read() {
    trace.format = "PyTorch trace";
    if (item([](JsonCursor &cursor) { return cursor.take('{'); }))
      readMembers();
    else
      readEvents();
    expectEnd();
    if (builder.wantsTimeline())
      linkHostCalls(std::move(calls), trace);
  }

private:
  /// Runs `scan` on the text that comes next, again with more if that ends too
  /// soon. What it returns may point into the text until the next item.
  template <typename Scan>
  std::invoke_result_t<Scan, JsonCursor &> item(Scan scan) {
    constexpr size_t UsualItemBytes = 16 << 10;
    if (input.rest().size() < UsualItemBytes)
      input.extend();
    for (;;) {
      std::string_view text = input.rest();
      try {
        JsonCursor cursor(text);
        if (cursor.peek() == '\0')
          cursor.reject("more JSON");
        auto result = scan(cursor);
        input.consume(cursor.position() - text.data());
        return result;
      } catch (const JsonCursor::OutOfText &) {
        if (!input.extend())
          fail("the JSON is cut short: it ends after {} bytes and {} events",
               input.offset() + input.rest().size(), events);
      } catch (const JsonCursor::Malformed &error) {
        size_t used = error.where - text.data();
        fail("the JSON is corrupt at byte {}, after {} events: expected {}, "
             "not {}",
             input.offset() + used, events, error.what(),
             quote(text.substr(used, 20)));
      }
    }
  }

  bool take(char c) {
    return item([c](JsonCursor &cursor) { return cursor.take(c); });
  }
  bool another(char closer) {
    if (item([closer](JsonCursor &cursor) {
          return cursor.take(',') || cursor.another(closer);
        }))
      return !take(closer);
    return false;
  }

  void readMembers() {
    bool found = false;
    for (bool more = !take('}'); more; more = another('}')) {
      std::string key(item([](JsonCursor &cursor) { return cursor.key(); }));
      found |= key == "traceEvents";
      if (key == "traceEvents")
        readEvents();
      else if (key == "deviceProperties" || key == "computeProperties")
        trace.device = item(scanDeviceName);
      else
        item([](JsonCursor &cursor) { return cursor.value(); });
    }
    if (!found)
      fail("it is JSON, but neither a PyTorch trace (it has no "
           "\"traceEvents\") nor an opclock profile");
  }

  static std::string scanDeviceName(JsonCursor &cursor) {
    std::string_view name;
    auto scanDevice = [&] {
      cursor.members([&](std::string_view key) {
        std::string_view value = cursor.value();
        if (key == "name" && name.empty())
          name = value;
      });
    };
    if (cursor.peek() == '[')
      cursor.elements(scanDevice);
    else
      cursor.value();
    return std::string(name);
  }

  static Event scanAnyEvent(JsonCursor &cursor, std::string_view text) {
    try {
      return scanEvent(cursor);
    } catch (const JsonCursor::Malformed &strictError) {
      try {
        cursor = JsonCursor(text, /*strayQuotes=*/true);
        Event event = scanEvent(cursor);
        event.strayQuotes = true;
        return event;
      } catch (const JsonCursor::Malformed &) {
        throw strictError;
      }
    }
  }

  void readEvents() {
    item([](JsonCursor &cursor) {
      cursor.expect('[', "a list of events");
      return true;
    });
    for (bool more = !take(']'); more; more = another(']')) {
      Event event = item([&](JsonCursor &cursor) {
        return scanAnyEvent(cursor, input.rest());
      });
      ++events;
      try {
        add(event);
      } catch (const rt::Error &error) {
        fail("event {} ({}), which ends at byte {}: {}", events,
             quote(event.name), input.offset(), error.what());
      }
    }
  }

  void expectEnd() {
    do {
      if (!trimmed(input.rest()).empty())
        fail("other text follows the JSON, which ends at byte {}: {}",
             input.offset(), quote(trimmed(input.rest()).substr(0, 20)));
      input.consume(input.rest().size());
    } while (input.extend());
  }

  void add(const Event &event) {
    Category category = categoryOf(event.cat);
    // Flows and instants may share a category with what they point at.
    if (event.dur.empty() && !isAnyOf(event.ph, {"X", "B"}))
      category = Category::Other;
    if (category == Category::Kernel || category == Category::Copy)
      return addGpuEvent(event, category == Category::Kernel);
    ++trace.otherRows;
    if (builder.wantsTimeline() && category != Category::Other)
      addHostCall(event, category);
  }

  void addGpuEvent(const Event &event, bool isKernel) {
    Placement placement{0, nanoseconds(event.dur, "dur")};
    if (builder.wantsTimeline()) {
      Arguments args = scanArguments(event);
      placement = {nanoseconds(event.ts, "ts"), placement.durationNs,
                   args.device, args.stream};
      calls.idsOfEvents.push_back(args.ids);
    }
    if (isKernel)
      builder.addLaunch(unescape(event.name, scratch), placement);
    else
      builder.addCopy(placement, namesCopyToHost(event.name));
  }

  void addHostCall(const Event &event, Category category) {
    // Old versions file this annotation as an operator.
    if (event.name.starts_with("ProfilerStep#"))
      return;
    if (trace.otherRows > MostHostCalls)
      fail("the trace has more than the limit of {} CPU events", MostHostCalls);
    HostCalls::Span span;
    span.startNs = nanoseconds(event.ts, "ts");
    // A call that outlives the profiler has no end, and so a negative length.
    span.endNs =
        span.startNs + std::max<int64_t>(nanoseconds(event.dur, "dur"), 0);
    span.thread = threads.insert(event.pid, event.tid).first;
    span.name = nameIndex(unescape(event.name, scratch));
    if (category == Category::Python) {
      span.id = static_cast<int64_t>(events);
      return calls.frames.push_back(span);
    }
    Arguments args = scanArguments(event);
    if (category == Category::Operator) {
      span.id = args.ids.external;
      span.inputs = event.strayQuotes ? None : inputsIndex(args);
      calls.operators.push_back(span);
    } else if (event.name.ends_with("Synchronize")) {
      calls.syncs.push_back(span.startNs);
    } else {
      span.id = args.ids.correlation;
      calls.runtimeCalls.push_back(span);
    }
  }

  Index nameIndex(std::string_view name) {
    auto [index, isNew] = names.insert(name);
    if (isNew)
      trace.names.emplace_back(name);
    return index;
  }

  Index inputsIndex(const Arguments &args) {
    if (args.dims.empty() || args.types.empty())
      return None;
    auto [index, isNew] = inputs.insert(args.dims, args.types);
    if (isNew)
      trace.inputs.push_back(parseInputs(args));
    return trace.inputs[index].empty() ? None : index;
  }

  Input &input;
  Builder &builder;
  Trace &trace;
  uint64_t events = 0;
  HostCalls calls;
  StringTable names, threads, inputs;
  std::string scratch;
};

} // namespace

void readKineto(Input &input, Builder &builder) {
  KinetoReader(input, builder).read();
}

} // namespace opclock::trace
