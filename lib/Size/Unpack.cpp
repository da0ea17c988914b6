#include "Unpack.h"

#include "opclock/Runtime/Error.h"

#include <climits>
#include <lz4.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

namespace opclock::size {
namespace {

Bytef *zlibBytes(char *bytes) { return reinterpret_cast<Bytef *>(bytes); }
const Bytef *zlibBytes(const char *bytes) {
  return reinterpret_cast<const Bytef *>(bytes);
}

struct Inflater : z_stream {
  Inflater() : z_stream{} {
    constexpr int gzipWindowBits = 16 + MAX_WBITS;
    if (inflateInit2(this, gzipWindowBits) != Z_OK)
      throw std::bad_alloc();
  }
  Inflater(const Inflater &) = delete;
  ~Inflater() { inflateEnd(this); }

  bool memberEnded = false;
};

} // namespace

std::string_view Unpacker::unpack(Compression method, std::string_view packed,
                                  size_t size, const std::string &place) {
  if (method == Compression::None)
    return packed;
  if (size >= capacity) {
    buffer.reset();
    capacity = 0;
    buffer = std::make_unique_for_overwrite<char[]>(size + 1);
    capacity = size + 1;
  }
  bool complete = false;
  if (method == Compression::Zstd) {
    if (!zstd)
      zstd.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
    complete =
        zstd && ZSTD_decompressDCtx(zstd.get(), buffer.get(), size,
                                    packed.data(), packed.size()) == size;
  } else if (method == Compression::Zlib) {
    uLongf got = size;
    complete = uncompress(zlibBytes(buffer.get()), &got,
                          zlibBytes(packed.data()), packed.size()) == Z_OK &&
               got == size;
  } else if (size <= INT_MAX && packed.size() <= INT_MAX) {
    int wanted = static_cast<int>(size);
    complete =
        LZ4_decompress_safe(packed.data(), buffer.get(),
                            static_cast<int>(packed.size()), wanted) == wanted;
  }
  if (!complete)
    throw rt::Error(place + ": its compressed data is damaged");
  return {buffer.get(), size};
}

void Unpacker::trim() {
  if (capacity > size_t(16) << 20) {
    buffer.reset();
    capacity = 0;
  }
}

size_t packedLength(Compression method, std::string_view bytes, size_t size) {
  if (method == Compression::Zstd) {
    size_t length = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
    return ZSTD_isError(length) ? 0 : length;
  }
  auto scratch = std::make_unique_for_overwrite<char[]>(size);
  uLongf got = size;
  uLong length = bytes.size();
  int status = uncompress2(zlibBytes(scratch.get()), &got,
                           zlibBytes(bytes.data()), &length);
  return status == Z_OK ? length : 0;
}

Reader gunzip(Stream &stream) {
  return
      [&stream, state = std::make_shared<Inflater>()](char *into, size_t size) {
        size = std::min<size_t>(size, INT_MAX);
        state->next_out = zlibBytes(into);
        state->avail_out = size;
        while (state->avail_out == size) {
          std::string_view input = stream.peek(2).substr(0, INT_MAX);
          if (state->memberEnded) {
            if (input.empty() || input[0] == '\0')
              break;
            inflateReset(state.get());
          }
          state->next_in = zlibBytes(input.data());
          state->avail_in = input.size();
          int status = inflate(state.get(), Z_NO_FLUSH);
          state->memberEnded = status == Z_STREAM_END;
          if (status != Z_OK && status != Z_STREAM_END)
            stream.fail(input.empty() ? "the gzip file is cut short"
                                      : "the gzip file is damaged");
          stream.skip(input.size() - state->avail_in);
        }
        return size - state->avail_out;
      };
}

} // namespace opclock::size
