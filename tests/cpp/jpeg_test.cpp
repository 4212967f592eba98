#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "io/jpeg/decoder/decoder.h"
#include "io/jpeg/decoder/threaded.h"
#include "jpeg_files.h"
#include "pyflame_vision/core/threads.h"

#include "targets.h"

namespace pyflame_vision::testing {
namespace {

using fuzz::JpegRecipe;
using Scans = JpegRecipe::Scans;

class JpegDecoder : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!io::jpeg::Decoder::is_available()) GTEST_SKIP() << "this machine has no vector target";
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  int below(int end) { return static_cast<int>(random_() % end); }

  Rect any_part(Size size) {
    const int top = below(size.height), left = below(size.width);
    return {top, left, 1 + below(size.height - top), 1 + below(size.width - left)};
  }

  /// Our decoder must take the file itself, on every vector target.
  void expect_libjpegs_pixels(const std::string& file, int channels, int reduction) {
    const fuzz::Decoded want = fuzz::by_libjpeg(file, channels, reduction).value();
    for (const Rect region :
         {Rect::covering(want.size), any_part(want.size), any_part(want.size)}) {
      const bool as_planes = below(2) == 0;
      for (const int64_t target : targets_) {
        hwy::SetSupportedTargetsForTest(target);
        if (!io::jpeg::Decoder::is_available()) continue;
        const auto ours = fuzz::by_our_decoder(file, channels, reduction, region, as_planes);
        EXPECT_TRUE(ours == want.part(region))
            << (ours ? "other pixels" : "a fault") << " on " << hwy::TargetName(target) << " in "
            << region << " at 1/" << reduction << " with " << channels << " channels";
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  void expect_libjpegs_pixels(const JpegRecipe& recipe) {
    SCOPED_TRACE(concat("seed ", recipe.seed, ", ", recipe.size, ", sampling ", recipe.sampling,
                        ", restarts every ", recipe.restart_interval));
    const std::string file = fuzz::made_jpeg(recipe);
    expect_libjpegs_pixels(file, 3, 1);
    expect_libjpegs_pixels(file, std::array{1, 3, 3, 4}[below(4)], 1 << below(4));
  }

  uint32_t seed_ = 0;

 private:
  std::mt19937 random_{20};
  std::vector<int64_t> targets_ = hwy::SupportedAndGeneratedTargets();
};

TEST_F(JpegDecoder, HasLibjpegsPixelsForEachSamplingIntervalAndScanScript) {
  for (const char* sampling : fuzz::kJpegSamplings)
    for (const int interval : {0, 1, 3, 50})
      for (const Scans scans : {Scans::one, Scans::usual, Scans::random})
        for (const int side : {6, 40, 140})
          expect_libjpegs_pixels(
              {++seed_, {1 + below(side), 1 + below(side)}, sampling, interval, scans});
}

TEST_F(JpegDecoder, HasLibjpegsPixelsWhereManyStretchesJoin) {
  for (const char* sampling : fuzz::kJpegSamplings)
    for (const int interval : {0, 0, 7, 700})
      expect_libjpegs_pixels({++seed_, {300 + below(300), 300 + below(300)}, sampling, interval});
}

TEST_F(JpegDecoder, HasLibjpegsPixelsAtTheWidthsAroundAVector) {
  for (const int width : {1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 9000})
    for (const char* sampling : {"111111", "211111", "221111"})
      expect_libjpegs_pixels({++seed_, {19, width}, sampling});
}

TEST_F(JpegDecoder, HasLibjpegsPixelsOnSeveralThreads) {
  const int threads = get_num_threads();
  set_num_threads(3);
  for (const char* sampling : {"11", "211111", "221111"}) {
    for (const int interval : {0, 37}) {
      const Size size{1300 + below(99), 1300 + below(99)};
      const std::string file = fuzz::made_jpeg({++seed_, size, sampling, interval});
      const auto on_threads = [&](const std::string& bytes, std::string& pixels) {
        const auto header =
            io::jpeg::Header::of({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
        pixels.resize(size_t{3} * size.height * size.width);
        return io::jpeg::decode_on_threads(
            header.value(), {reinterpret_cast<uint8_t*>(pixels.data()), 3, 0, size.width},
            3 * size.width);
      };
      std::string pixels;
      EXPECT_TRUE(on_threads(file, pixels) && pixels == fuzz::by_libjpeg(file, 3)->pixels)
          << sampling << ", restarts every " << interval;
      std::string flawed = file;  // No code is all ones.
      const size_t at =
          interval == 0 ? file.find('\0', file.size() / 2) + 1 : file.rfind("\xFF\xD3") + 2;
      for (int i = 0; i < 8; ++i) flawed.insert(at, "\xFF\0", 2);
      EXPECT_FALSE(on_threads(flawed, pixels)) << sampling << ", restarts every " << interval;
    }
  }
  set_num_threads(threads);
}

TEST_F(JpegDecoder, LeavesCoefficientsThatOverflowToLibjpeg) {
  std::string file = fuzz::made_jpeg({1, {64, 64}});
  const size_t table = file.find("\xFF\xDB") + 5;
  ASSERT_TRUE(fuzz::by_our_decoder(file, 3, 1, {0, 0, 64, 64}, false));
  file.replace(table, 64, 64, '\xFF');
  EXPECT_FALSE(fuzz::by_our_decoder(file, 3, 1, {0, 0, 64, 64}, false));
  const Tensor pixels = io::decode_image({fuzz::tensor_of(file), "file"}, {});
  EXPECT_TRUE(fuzz::bytes_of(pixels.move_axis(0, 2)) == fuzz::by_libjpeg(file, 3)->pixels);
}

TEST_F(JpegDecoder, AgreesWithLibjpegOnDamagedFiles) {
  for (int round = 0; round < 600; ++round) {
    std::string input(3 * (1 + below(3)) + 5, '\0');
    for (char& byte : input) byte = static_cast<char>(below(256));
    if (round % 2 == 0) input.back() &= ~7;  // These compare the verdicts.
    EXPECT_NO_THROW(fuzz::run("jpeg", input + '\1')) << "in round " << round;
  }
}

}  // namespace
}  // namespace pyflame_vision::testing
