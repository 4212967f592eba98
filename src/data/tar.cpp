#include "data/tar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <string_view>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::data {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kBlock = 512;
constexpr int64_t kMostExtensionBytes = 1 << 20;

std::string_view until_null(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<int64_t> whole_number(std::string_view digits, int base) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end() || value < 0) return std::nullopt;
  return value;
}

/// Octal between blanks, or GNU's big-endian form for sizes of 8 GiB and more.
std::optional<int64_t> tar_number(std::string_view field) {
  if (field[0] == '\x80') {
    int64_t value = 0;
    for (const char byte : field.substr(1)) {
      if (value >> 54 != 0) return std::nullopt;
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }
  field = until_null(field);
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  return field.empty() ? 0 : whole_number(field.substr(0, field.find(' ')), 8);
}

struct TarHeader {
  std::array<char, kBlock> bytes{};

  std::string_view field(size_t start, size_t length) const { return {&bytes[start], length}; }
  bool is_end() const { return bytes == std::array<char, kBlock>{}; }
  char type() const { return bytes[156]; }
  std::optional<int64_t> size() const { return tar_number(field(124, 12)); }

  bool checksum_holds() const {
    int64_t sum = 8 * ' ';
    for (const std::string_view part : {field(0, 148), field(156, kBlock - 156)})
      for (const char byte : part) sum += static_cast<uint8_t>(byte);
    return tar_number(field(148, 8)) == sum;
  }

  std::string name() const {
    const bool has_prefix = field(257, 6) == "ustar\0"sv && bytes[345] != '\0';
    std::string name(has_prefix ? until_null(field(345, 155)) : "");
    return name.append(has_prefix ? "/" : "").append(until_null(field(0, 100)));
  }

  bool looks_compressed() const {
    const std::array starts{"\x1F\x8B"sv, "BZh"sv, "\xFD\x37zXZ"sv, "\x28\xB5\x2F\xFD"sv};
    return std::any_of(starts.begin(), starts.end(),
                       [&](std::string_view start) { return field(0, 8).starts_with(start); });
  }
};

/// What extension headers say of the next member.
struct TarOverrides {
  std::optional<std::string> name;
  std::optional<int64_t> size;
  bool sparse = false;

  /// Records read "LENGTH key=value\n". Returns false if they do not.
  bool take_pax(std::string_view records) {
    while (!until_null(records.substr(0, 1)).empty()) {
      const size_t space = records.find(' ');
      const auto length =
          static_cast<size_t>(whole_number(records.substr(0, space), 10).value_or(0));
      if (space >= length || length > records.size() || length < space + 2) return false;
      const std::string_view record = records.substr(space + 1, length - space - 2);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("GNU.sparse.")) sparse = true;
      if (record.starts_with("size=")) {
        size = whole_number(record.substr(5), 10);
        if (!size) return false;
      }
      records.remove_prefix(length);
    }
    return true;
  }
};

/// Whether the zeros from `end_mark` on are what a writer adds: two blocks, and then as many as
/// fill its last record. More are the unwritten rest of a file whose size was set beforehand.
bool is_padding(const TarSource& source, int64_t end_mark, int64_t end_of_data) {
  constexpr int64_t kUsualRecord = 20 * kBlock, kLargestRecord = 4 << 20;
  const int64_t filling = source.size - end_mark - 2 * kBlock;
  if (filling <= 0 || (filling < kUsualRecord && source.size % kUsualRecord == 0)) return true;
  const auto record = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(filling) + 1));
  const bool fills_a_record =
      filling < kUsualRecord || (record <= kLargestRecord && source.size % record == 0);
  if (!fills_a_record || end_of_data == 0) return false;
  // `tar -b` makes other records. A cut file may have their size by chance, but then its zeros
  // nearly always start within a member.
  std::array<std::byte, 1> last{};
  source.read(end_of_data - 1, last);
  return last[0] != std::byte{0};
}

}  // namespace

void list_tar(const TarSource& source, const std::function<void(const TarMember&)>& visit) {
  const auto refuse = [&](const auto&... cause) { fail("TarShards", source.name, ": ", cause...); };
  TarOverrides overrides;
  int64_t end_of_data = 0;
  bool awaits_member = false;
  for (int64_t at = 0;;) {
    TarHeader header;
    const int64_t present = std::clamp<int64_t>(source.size - at, 0, kBlock);
    if (present > 0)
      source.read(at, std::as_writable_bytes(std::span(header.bytes)).first(present));
    const bool valid = present == kBlock && (header.is_end() || header.checksum_holds());
    if (!valid && at == 0)
      refuse(header.looks_compressed() ? "it is compressed; unpack it to a plain tar file first"
                                       : "it is not a tar file");
    if (present < kBlock) refuse("it is cut short at byte ", source.size, ", before its end mark");
    if (header.is_end()) {
      const int64_t end_mark = at;
      // Zeros with more behind them are a hole in a download, or archives joined end to end.
      for (at += kBlock; at + kBlock <= source.size; at += kBlock) {
        source.read(at, std::as_writable_bytes(std::span(header.bytes)));
        if (!header.is_end()) refuse("there is data at byte ", at, ", after its end mark");
      }
      if (awaits_member || !is_padding(source, end_mark, end_of_data))
        refuse("it is cut short: from byte ", end_mark, " of ", source.size,
               " it holds only zeros, as an unfinished download does");
      return;
    }
    if (!valid || !header.size()) refuse("the header at byte ", at, " is damaged");

    const char type = header.type();
    const bool extends = "LKxg"sv.find(type) != std::string_view::npos;
    const bool has_data = type < '1' || type > '6';
    const int64_t stated = extends ? *header.size() : overrides.size.value_or(*header.size());
    const int64_t size = has_data ? stated : 0;
    at += kBlock;
    if (size > source.size - at) refuse("it is cut short within ", header.name());

    if (type == 'L' || type == 'x') {
      if (size > kMostExtensionBytes)
        refuse("the header before byte ", at, " has ", size, " bytes");
      std::string text(size, '\0');
      source.read(at, std::as_writable_bytes(std::span(text)));
      if (type == 'L')
        overrides.name = until_null(text);
      else if (!overrides.take_pax(text))
        refuse("the pax header at byte ", at, " is damaged");
    } else if (!extends) {
      const bool regular = (type == '0' || type == '\0' || type == '7') && !overrides.sparse;
      const TarMember member{overrides.name.value_or(header.name()), at, size, !regular};
      if (std::ssize(member.name) > limits().max_path_length.get())
        limits().max_path_length.check("TarShards", "the length of a name in " + source.name,
                                       std::ssize(member.name));
      if (type != '5' && !member.name.ends_with('/')) visit(member);
      overrides = {};
    }
    awaits_member = extends && type != 'g';
    if (size > 0) end_of_data = at + size;
    at += (size + kBlock - 1) / kBlock * kBlock;
  }
}

}  // namespace pyflame_vision::data
