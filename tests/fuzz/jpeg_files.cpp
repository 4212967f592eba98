#include "jpeg_files.h"

// clang-format off
#include <cstdio>  // jpeglib.h needs FILE.
#include <jpeglib.h>
// clang-format on

#include <csetjmp>
#include <random>

#include "io/jpeg/decoder/decoder.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

int below(std::minstd_rand& random, int end) { return static_cast<int>(random() / 16 % end); }

// Bands of rows that are flat, smooth, striped or noisy, so that the codes' density varies widely.
void paint_row(std::minstd_rand& random, int style, int y, std::vector<uint8_t>& row) {
  uint8_t* out = row.data();
  auto noise = static_cast<uint32_t>(random());
  for (int x = 0, end = static_cast<int>(row.size()); x < end; ++x) {
    noise = noise * 1664525 + 1013904223;
    const int smooth = x % 3 * 70 + x / 3 + 2 * y;
    out[x] = style == 0   ? 200
             : style == 1 ? smooth
             : style == 2 ? (x / 3 + y) % 2 * 255
             : style == 3 ? (noise >> 31) * 255
                          : smooth + (noise >> (20 + style));
  }
}

// Each band of each component gets its bits from the highest down, in a random order among bands.
std::vector<jpeg_scan_info> random_scans(std::minstd_rand& random, int components) {
  std::vector<jpeg_scan_info> scans, pending;
  const auto send = [&](jpeg_scan_info scan) {
    scans.push_back(scan);
    scan.Ah = scan.Al--;
    if (scan.Ah > 0) pending.push_back(scan);
  };
  for (int c = 0, count = 0; c < components; c += count) {
    count = 1 + below(random, components - c);
    send({count, {c, c + 1, c + 2}, 0, 0, 0, below(random, 3)});
  }
  for (int c = 0; c < components; ++c) {
    for (int first = 1, last = 0; first < DCTSIZE2; first = last + 1) {
      last = std::min(first + below(random, 90) * below(random, 4) / 3, DCTSIZE2 - 1);
      pending.push_back({1, {c}, first, last, 0, below(random, 4)});
    }
  }
  while (!pending.empty()) {
    std::swap(pending[below(random, static_cast<int>(pending.size()))], pending.back());
    const jpeg_scan_info scan = pending.back();
    pending.pop_back();
    if (scan.Ss <= io::jpeg::kSmoothedCoefficients || below(random, 8) != 0) send(scan);
  }
  return scans;
}

}  // namespace

std::string made_jpeg(const JpegRecipe& recipe) {
  std::minstd_rand random(recipe.seed * 2654435761U);
  jpeg_compress_struct session;
  jpeg_error_mgr errors;
  session.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_compress(&session);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&session, &bytes, &size);
  session.image_height = recipe.size.height;
  session.image_width = recipe.size.width;
  session.input_components = static_cast<int>(recipe.sampling.size() / 2);
  session.in_color_space = session.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&session);
  constexpr int kQualities[] = {3, 30, 75, 90, 96, 100};
  jpeg_set_quality(&session, kQualities[below(random, 6)], below(random, 2));
  session.optimize_coding = below(random, 2);
  session.restart_interval = recipe.restart_interval;
  for (size_t c = 0; c < recipe.sampling.size() / 2; ++c) {
    session.comp_info[c].h_samp_factor = recipe.sampling[2 * c] - '0';
    session.comp_info[c].v_samp_factor = recipe.sampling[2 * c + 1] - '0';
  }
  const std::vector<jpeg_scan_info> scans = random_scans(random, session.input_components);
  if (recipe.scans == JpegRecipe::Scans::usual) jpeg_simple_progression(&session);
  if (recipe.scans == JpegRecipe::Scans::random) {
    session.scan_info = scans.data();
    session.num_scans = static_cast<int>(scans.size());
  }
  jpeg_start_compress(&session, TRUE);
  std::vector<uint8_t> row(recipe.size.width * recipe.sampling.size() / 2);
  for (int y = 0, style = 0; y < recipe.size.height; ++y) {
    if (y == 0 || below(random, 8 + recipe.size.height / 4) == 0) style = below(random, 11);
    paint_row(random, style, y, row);
    uint8_t* from = row.data();
    jpeg_write_scanlines(&session, &from, 1);
  }
  jpeg_finish_compress(&session);
  jpeg_destroy_compress(&session);
  std::string file(reinterpret_cast<char*>(bytes), size);
  std::free(bytes);
  return file;
}

std::string Decoded::part(Rect region) const {
  std::string rows;
  for (int y = region.top; y < region.bottom(); ++y)
    rows.append(pixels, (y * size.width + region.left) * channels, region.width * channels);
  return rows;
}

std::optional<Decoded> by_libjpeg(const std::string& file, int channels, int reduction) {
  static std::jmp_buf failure;
  const auto result = std::make_unique<Decoded>();
  jpeg_error_mgr errors;
  jpeg_decompress_struct session;
  session.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { std::longjmp(failure, 1); };
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&session);
  if (setjmp(failure) != 0) {
    jpeg_destroy_decompress(&session);
    return std::nullopt;
  }
  jpeg_mem_src(&session, reinterpret_cast<const uint8_t*>(file.data()), file.size());
  jpeg_read_header(&session, TRUE);
  session.out_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
  session.scale_num = 1;
  session.scale_denom = reduction;
  jpeg_start_decompress(&session);
  result->size = {static_cast<int>(session.output_height), static_cast<int>(session.output_width)};
  result->channels = channels;
  result->is_progressive = session.progressive_mode != 0;
  const size_t row_bytes = size_t{session.output_width} * channels;
  result->pixels.resize(row_bytes * session.output_height);
  while (session.output_scanline < session.output_height) {
    auto* row = reinterpret_cast<uint8_t*>(&result->pixels[row_bytes * session.output_scanline]);
    jpeg_read_scanlines(&session, &row, 1);
  }
  jpeg_finish_decompress(&session);
  result->has_warnings = errors.num_warnings != 0;
  jpeg_destroy_decompress(&session);
  return std::move(*result);
}

std::optional<std::string> by_our_decoder(const std::string& file, int channels, int reduction,
                                          Rect region, bool as_planes) {
  const Tensor bytes = tensor_of(file);
  const auto header = io::jpeg::Header::of({bytes.data<uint8_t>(), file.size()});
  if (!header || !io::jpeg::Decoder::is_available()) return std::nullopt;
  io::jpeg::Decoder decoder(*header, {region, reduction, channels < 3});
  std::string pixels;
  std::vector<uint8_t> row(region.width * channels);
  for (int y = 0; y < region.height; ++y) {
    if (!decoder.write(y, {row.data(), channels, as_planes ? region.width : 0, region.width}))
      return std::nullopt;
    pixels.append(reinterpret_cast<char*>(row.data()), row.size());
    char* out = &pixels[y * row.size()];
    const uint8_t* in = row.data();
    for (int c = 0; as_planes && c < channels; ++c)
      for (int x = 0; x < region.width; ++x) out[x * channels + c] = static_cast<char>(*in++);
  }
  return pixels;
}

}  // namespace pyflame_vision::fuzz
