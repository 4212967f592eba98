#include "models/weights/zip.h"

#include <libdeflate.h>

namespace pyflame_vision::models {
namespace {

constexpr int64_t kZipStored = 0, kZipDeflated = 8;
constexpr int64_t kInZip64Field = 0xFFFFFFFF;
constexpr int64_t kBestDeflateRatio = 1032;

int64_t zip_field(std::string_view record, size_t offset, size_t length) {
  return little_endian(record.substr(offset, length));
}

std::string read_zip_directory(const WeightSource& source) {
  constexpr int64_t kEndRecord = 22, kLocator = 20, kLongestComment = 0xFFFF;
  const char* what = "the zip directory";
  const int64_t length = std::min(source.size(), kLocator + kEndRecord + kLongestComment);
  const std::string tail = source.text(source.size() - length, length, what);
  const size_t end =
      length < kEndRecord ? std::string::npos : tail.rfind("PK\5\6", length - kEndRecord);
  if (end == std::string::npos) source.refuse("it is cut short: ", what, " is not at its end");
  if (end < kLocator || tail.compare(end - kLocator, 4, "PK\6\7") != 0)
    return source.text(zip_field(tail, end + 16, 4), zip_field(tail, end + 12, 4), what);
  const std::string record = source.text(zip_field(tail, end - kLocator + 8, 8), 56, what);
  if (!record.starts_with("PK\6\6")) source.refuse(what, " is damaged");
  return source.text(zip_field(record, 48, 8), zip_field(record, 40, 8), what);
}

// Numbers that do not fit in 32 bits are in extra field 1, in this order.
void widen_to_zip64(ZipArchive::Member& member, std::string_view extra) {
  while (extra.size() >= 4) {
    std::string_view data = extra.substr(4, zip_field(extra, 2, 2));
    const bool is_zip64 = zip_field(extra, 0, 2) == 1;
    extra.remove_prefix(4 + data.size());
    for (int64_t* value : {&member.size, &member.packed_size, &member.header_offset}) {
      if (!is_zip64 || *value != kInZip64Field || data.size() < 8) continue;
      *value = zip_field(data, 0, 8);
      data.remove_prefix(8);
    }
  }
}

bool inflate_zip_member(const Tensor& packed, const Tensor& out) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  return libdeflate_deflate_decompress(inflater.get(), packed.bytes(), packed.numel(), out.bytes(),
                                       out.numel(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

ZipArchive::ZipArchive(const WeightSource& source) : source_(source) {
  constexpr size_t kFixed = 46;
  const std::string directory = read_zip_directory(source);
  // Members that overlap could claim far more memory than the file has bytes.
  int64_t unclaimed = source.size();
  for (std::string_view rest = directory; !rest.empty();) {
    if (rest.size() < kFixed || !rest.starts_with("PK\1\2"))
      source.refuse("the zip directory is damaged");
    const size_t name_length = zip_field(rest, 28, 2), extra_length = zip_field(rest, 30, 2);
    const size_t length = kFixed + name_length + extra_length + zip_field(rest, 32, 2);
    if (length > rest.size()) source.refuse("the zip directory is damaged");
    const std::string name(rest.substr(kFixed, name_length));
    Member member{zip_field(rest, 10, 2), static_cast<uint32_t>(zip_field(rest, 16, 4)),
                  zip_field(rest, 24, 4), zip_field(rest, 20, 4), zip_field(rest, 42, 4)};
    widen_to_zip64(member, rest.substr(kFixed + name_length, extra_length));
    if (member.packed_size < 0 || member.packed_size > unclaimed || member.size < 0 ||
        member.size / kBestDeflateRatio > member.packed_size ||
        (member.method == kZipStored && member.size != member.packed_size) ||
        !members_.emplace(name, member).second)
      source.refuse("the zip directory is damaged at ", in_quotes(name));
    unclaimed -= member.packed_size;
    rest.remove_prefix(length);
  }
}

Tensor ZipArchive::read(const std::string& name, std::string_view what) const {
  const auto found = members_.find(name);
  if (found == members_.end())
    source_.refuse("it lacks the member ", in_quotes(name), ", which holds ", what);
  const Member& member = found->second;
  if (member.method != kZipStored && member.method != kZipDeflated)
    source_.refuse(what, " is packed with the unsupported zip method ", member.method);
  const std::string header = source_.text(member.header_offset, 30, what);
  if (!header.starts_with("PK\3\4")) source_.refuse("the zip header of ", what, " is damaged");
  const int64_t start =
      member.header_offset + 30 + zip_field(header, 26, 2) + zip_field(header, 28, 2);
  Tensor bytes = source_.block(start, member.packed_size, what);
  if (member.method == kZipDeflated) {
    const Tensor packed = bytes;
    bytes = Tensor::empty({source_.checked_bytes({member.size}, DType::uint8, what)}, DType::uint8);
    if (!inflate_zip_member(packed, bytes)) source_.refuse(what, " is damaged: it does not unpack");
  }
  // torch writes 0 when it is told to skip checksums.
  if (member.crc != 0 && libdeflate_crc32(0, bytes.bytes(), member.size) != member.crc)
    source_.refuse(what, " is damaged: its checksum does not match");
  return bytes;
}

}  // namespace pyflame_vision::models
