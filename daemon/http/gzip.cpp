#include "http/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

#include "host/error.h"
#include "host/text.h"

namespace pciemon::http {

bool accepts_gzip(std::string_view header) {
  bool by_wildcard = false;
  const std::string lower = to_lower(header);
  for (const auto coding : split(lower, ',')) {
    const auto pieces = split(coding, ';');
    const auto parameter = trim(pieces.back());
    const auto weight = parameter.starts_with("q=") ? parse_quantity(parameter.substr(2)) : std::nullopt;
    const bool allowed = !weight || weight->value > 0;
    if (trim(pieces.front()) == "gzip") return allowed;
    if (trim(pieces.front()) == "*") by_wildcard = allowed;
  }
  return by_wildcard;
}

std::string gzip(std::string_view text) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  constexpr int kDefaultMemory = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, kDefaultMemory, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw Error("cannot compress a response: out of memory");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  std::string packed;
  std::array<char, 16384> block{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = deflate(&stream, Z_FINISH);
    if (status != Z_OK && status != Z_STREAM_END) throw Error("cannot compress a response");
    packed.append(block.data(), block.size() - stream.avail_out);
  }
  return packed;
}

}  // namespace pciemon::http
