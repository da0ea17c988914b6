#include "opclock/Support/Gunzip.h"

#include <algorithm>
#include <climits>

#define ZLIB_CONST
#include <zlib.h>

namespace opclock {

Gunzip::Gunzip() : stream(std::make_unique<z_stream>()) {
  constexpr int GzipWindowBits = 16 + MAX_WBITS;
  if (inflateInit2(stream.get(), GzipWindowBits) != Z_OK)
    throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(stream.get()); }

Gunzip::Step Gunzip::step(std::string_view packed, std::span<char> into) {
  Step done;
  if (betweenMembers && packed.front() == '\0') {
    done.usedBytes = std::min(packed.find_first_not_of('\0'), packed.size());
    return done;
  }
  size_t offered = std::min<size_t>(packed.size(), INT_MAX);
  size_t room = std::min<size_t>(into.size(), INT_MAX);
  stream->next_in = reinterpret_cast<const Bytef *>(packed.data());
  stream->avail_in = offered;
  stream->next_out = reinterpret_cast<Bytef *>(into.data());
  stream->avail_out = room;
  int status = inflate(stream.get(), Z_NO_FLUSH);
  done.usedBytes = offered - stream->avail_in;
  done.madeBytes = room - stream->avail_out;
  betweenMembers = status == Z_STREAM_END;
  if (betweenMembers)
    inflateReset(stream.get());
  else if (status != Z_OK)
    done.damage = stream->msg ? stream->msg : "it cannot be unpacked";
  return done;
}

} // namespace opclock
