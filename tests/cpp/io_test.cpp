#include <filesystem>

#include "fixtures.h"
#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/io/write.h"

namespace pyflame_vision::testing {
namespace {

Tensor bytes_before_a_guard(std::string_view text) {
  Tensor bytes = guarded({std::ssize(text)}, DType::uint8);
  std::memcpy(bytes.bytes(), text.data(), text.size());
  return bytes;
}

std::string text_of(const Tensor& bytes) {
  return {bytes.data<const char>(), static_cast<size_t>(bytes.numel())};
}

Tensor image_to_encode(int channels) {
  Tensor image = guarded({channels, 19, 23}, DType::uint8);
  for (int64_t i = 0; i < image.numel(); ++i) image.data<uint8_t>()[i] = i * i % 251;
  return image;
}

TEST(Io, LosslessFilesGiveTheirPixelsBack) {
  const std::string path = concat(::testing::TempDir(), "io_test_", getpid());
  const Tensor image = image_to_encode(4);
  for (const auto format : {io::ImageFormat::png, io::ImageFormat::webp}) {
    io::write_image(image, path, format, 100);
    EXPECT_TRUE(same_bits(io::read_image(path), image));
  }
  std::filesystem::remove(path);
}

TEST(Io, ASpanOfBytesNeedNotOutliveItsImage) {
  const Tensor image = image_to_encode(3);
  std::string file = text_of(io::encode_png(image));
  const Image opened = io::open_image(std::as_bytes(std::span(file)));
  std::ranges::fill(file, 0);
  EXPECT_TRUE(same_bits(io::decode_image(opened), image));
}

TEST(Io, EachPrefixOfAFileIsRefusedOrWholeAndNothingPastItIsRead) {
  const Tensor image = image_to_encode(3);
  for (const std::string& file :
       {text_of(io::encode_jpeg(image)), text_of(io::encode_png(image)),
        text_of(io::encode_webp(image)), text_of(io::encode_webp(image, 100)),
        "P6 23 19 255\n" + text_of(image)}) {
    const Tensor whole = io::decode_image({bytes_before_a_guard(file), "whole"});
    for (size_t length = 1; length < file.size(); ++length) {
      const io::EncodedBytes cut{bytes_before_a_guard(file.substr(0, length)), "cut"};
      try {
        EXPECT_EQ(io::decode_image(cut, {.allow_truncated = true}).shape(), whole.shape());
        EXPECT_TRUE(same_bits(io::decode_image(cut), whole)) << length;
      } catch (const DecodeError& error) {
        EXPECT_NE(std::string(error.what()).find("cut: "), std::string::npos);
      }
    }
  }
}

}  // namespace
}  // namespace pyflame_vision::testing
