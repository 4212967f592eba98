// Crop, resize, flip and a table for each channel, on bytes. A block makes a tile: a band of rows,
// a warp wide. Each warp in turn stages four source rows and filters them across, a lane to a
// column, so that a word holds four rows of one channel. The vertical pass then sums those words.
//
// Taps beyond a window have weight zero, so what lies under them may be anything.

struct alignas(16) Vector {
  uint32_t words[4];
};

struct alignas(8) HalfVector {
  uint32_t words[2];
};

struct SharedMemory {
  alignas(16) uint32_t staged[kBandWarps][kGroup][kStagedBytes / 4];
  /// By group of rows, channel and column.
  alignas(16) uint32_t filtered[kFilteredWords];
};

__shared__ SharedMemory shared;

/// The lanes that stage one row.
constexpr int kRowLanes = kWarpLanes / kGroup;
/// The bytes that they load at once.
constexpr int kRowStep = kRowLanes * sizeof(Vector);

struct Tile {
  int left;
  int top;
  int width;
  int height;
  TapWindow columns;
  TapWindow rows;
};

/// This lane's part of the vectors from `First` to `End` of a row. It has `left` bytes from `from`
/// on. All loads are issued before the first store.
template <int First, int End>
__forceinline__ void stage_vectors(uint64_t from, int left, Vector* to) {
  Vector loaded[End];
#pragma unroll
  for (int i = First; i < End; ++i) {
    loaded[i] = {};
    if (i * kRowStep < left) loaded[i] = global<const Vector>(from + i * kRowStep);
  }
#pragma unroll
  for (int i = First; i < End; ++i) to[i * kRowLanes] = loaded[i];
}

/// Four bytes from any address, of which only `bytes` need exist.
__forceinline__ uint32_t unaligned_word(uint64_t address, int bytes) {
  const int skipped = address % 4;
  const uint32_t* const words = &global<const uint32_t>(address - skipped);
  return __funnelshift_r(words[0], skipped + bytes > 4 ? words[1] : 0, 8 * skipped);
}

/// Stages row `y` of the early vertical pass, from an aligned start.
__forceinline__ void stage_filtered_row(const BandRecord& job, uint64_t corner, int y, int bytes,
                                        uint32_t* staged) {
  const Taps taps(job.early, y);
  const int shift = job.early.shift;
  const int64_t row_stride = job.row_stride;
#pragma unroll 1
  for (int offset = threadIdx.x % kRowLanes * 4; offset < bytes; offset += kRowLanes * 4) {
    Sum sums[4];
#pragma unroll
    for (Sum& sum : sums) sum.start(shift);
    uint64_t address = corner + taps.window.first * row_stride + offset;
#pragma unroll 1
    for (int row = taps.window.first, group = 0; row < taps.window.end; row += kGroup, ++group) {
      const Weights weights = taps.of_group(group);
      uint32_t words[kGroup];
#pragma unroll
      for (int j = 0; j < kGroup; ++j, address += row_stride)
        words[j] = row + j < taps.window.end ? unaligned_word(address, bytes - offset) : 0;
#pragma unroll
      for (int pair = 0; pair < 2; ++pair) {
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
          const uint32_t mixed = __byte_perm(words[2 * pair], words[2 * pair + 1], 0x5140 + 0x1111 * i);
          sums[i].add_pair<0>(weights, pair, mixed);
          sums[i + 1].add_pair<1>(weights, pair, mixed);
        }
      }
    }
    staged[offset / 4] = pack_levels(sums, shift);
  }
}

/// `words` hold four pixels, and `sums[c][row]` gets channel c.
__forceinline__ void add_pixels(const Weights& weights, const uint32_t (&words)[kPixelBytes], int row,
                                Sum (&sums)[kPixelBytes][kGroup]) {
  if constexpr (kPixelBytes == 1) return sums[0][row].add_group(weights, words[0]);
#pragma unroll
  for (int pair = 0; pair < 2 && kPixelBytes > 1; ++pair) {
#pragma unroll
    for (int c = 0; c < kPixelBytes; c += 2) {
      // Two pixels of one channel, and of the next.
      const int word = 2 * pair * kPixelBytes / 4, byte = 2 * pair * kPixelBytes % 4 + c;
      const int both = byte | (byte + kPixelBytes) << 4;
      const uint32_t mixed =
          __byte_perm(words[word], words[word + 1], both | (both + 0x11 & 0x77) << 8);
      sums[c][row].add_pair<0>(weights, pair, mixed);
      if (c + 1 < kPixelBytes) sums[c + 1][row].add_pair<1>(weights, pair, mixed);
    }
  }
}

/// This lane's column of the warp's staged rows. Its window starts at `offsets[row]`.
__forceinline__ void filter_across(const Taps& taps, int groups, int shift,
                                   const uint32_t (&offsets)[kGroup], uint32_t* filtered) {
  Sum sums[kPixelBytes][kGroup];
  const uint32_t* next[kGroup];
  uint32_t carried[kGroup];
  __builtin_assume(groups > 0);
#pragma unroll
  for (int row = 0; row < kGroup; ++row) {
    next[row] = &shared.staged[threadIdx.x / kWarpLanes][row][offsets[row] / 4];
    carried[row] = *next[row];
#pragma unroll
    for (int c = 0; c < kPixelBytes; ++c) sums[c][row].start(shift);
  }
#pragma unroll 1
  for (int group = 0; group < groups; ++group) {
    const Weights weights = taps.of_group(group);
#pragma unroll
    for (int row = 0; row < kGroup; ++row) {
      uint32_t words[kPixelBytes];
#pragma unroll
      for (uint32_t& word : words) {
        const uint32_t later = *++next[row];
        word = __funnelshift_r(carried[row], later, 8 * offsets[row]);
        carried[row] = later;
      }
      add_pixels(weights, words, row, sums);
    }
  }
#pragma unroll
  for (int c = 0; c < kPixelBytes; ++c) filtered[c * kWarpLanes] = pack_levels(sums[c], shift);
}

__forceinline__ void first_pass(const BandRecord& job, const Tile& tile, uint64_t plane) {
  constexpr int kRowsATurn = kBandWarps * kGroup;
  const int lane = threadIdx.x % kWarpLanes, warp = threadIdx.x / kWarpLanes;
  const Taps taps(job.across, tile.left + min(lane, tile.width - 1));
  const int groups = job.across.groups, shift = job.across.shift;
  const int64_t row_stride = job.row_stride;
  const uint64_t corner = plane + tile.columns.first * kPixelBytes;
  const int bytes = (tile.columns.end - 1 - tile.columns.first) * kPixelBytes + job.channels_per_plane;
  const bool is_early = kParts == 2 && job.early.groups != 0;
  const int first_row = (tile.rows.first & -kGroup) + warp * kGroup;

  // A turn moves on by a multiple of 16 rows, so each row's alignment stays as it is here.
  uint32_t offsets[kGroup];
#pragma unroll
  for (int row = 0; row < kGroup; ++row) {
    const uint32_t address = corner + (first_row + row) * static_cast<uint32_t>(row_stride);
    offsets[row] = (is_early ? 0 : address % sizeof(Vector)) +
                   (taps.window.first - tile.columns.first) * kPixelBytes;
  }
  const int own_row = lane / kRowLanes, own_offset = lane % kRowLanes * sizeof(Vector);
  const uint64_t start = corner + (first_row + own_row) * row_stride;
  const int left = static_cast<int>(start % sizeof(Vector)) + bytes - own_offset;
  uint64_t from = start / sizeof(Vector) * sizeof(Vector) + own_offset;
  uint32_t* const staged = shared.staged[warp][own_row];
  uint32_t* filtered = &shared.filtered[warp * kPixelBytes * kWarpLanes + lane];

#pragma unroll 1
  for (int top = first_row; top < tile.rows.end; top += kRowsATurn) {
    const int y = top + own_row;
    const bool is_needed = y >= tile.rows.first && y < tile.rows.end;
    if (!is_early) {
      Vector* const to = reinterpret_cast<Vector*>(staged + own_offset / 4);
      stage_vectors<0, 2>(from, is_needed ? left : 0, to);
      if (is_needed && left > 2 * kRowStep) stage_vectors<2, kStagedBytes / kRowStep>(from, left, to);
    } else if (is_needed) {
      stage_filtered_row(job, corner, y, bytes, staged);
    }
    __syncwarp();
    filter_across(taps, groups, shift, offsets, filtered);
    __syncwarp();
    from += kRowsATurn * row_stride;
    filtered += kBandWarps * kPixelBytes * kWarpLanes;
  }
}

/// For a ragged edge, or a result that is not planar. It is kept out of the usual path.
__noinline__ inline void store_singly(uint32_t first, uint32_t second, uint32_t third, uint32_t fourth,
                                      int count, int element_bytes, uint64_t to, int64_t stride) {
  const uint32_t words[] = {first, second, third, fourth};
#pragma unroll
  for (int i = 0; i < 4; ++i, to += stride) {
    if (i < count && element_bytes == 4) global<uint32_t>(to) = words[i];
    if (i < count && element_bytes == 2) global<uint16_t>(to) = words[i];
    if (i < count && element_bytes == 1) global<uint8_t>(to) = words[i];
  }
}

/// How a thread writes four elements of a row.
struct Store {
  __forceinline__ void operator()(Vector bits, uint64_t to) const {
    uint32_t(&words)[4] = bits.words;
    if (vector_bytes == 16) global<Vector>(to) = bits;
    if (vector_bytes == 8)
      global<HalfVector>(to) = {{__byte_perm(words[0], words[1], 0x5410), __byte_perm(words[2], words[3], 0x5410)}};
    if (vector_bytes == 4) global<uint32_t>(to) = pack_bytes(words[0], words[1], words[2], words[3]);
    if (singles > 0) store_singly(words[0], words[1], words[2], words[3], singles, element_bytes, to, column_stride);
  }

  int element_bytes;
  int64_t column_stride;
  /// One of these is 0.
  int vector_bytes;
  int singles;
};

/// A thread makes four pixels of a row.
__forceinline__ void second_pass(const BandRecord& job, const Tile& tile, uint64_t elements,
                                 uint64_t out) {
  constexpr int kRowThreads = kWarpLanes / 4, kRowsATurn = kBandWarps * kWarpLanes / kRowThreads;
  const int x = threadIdx.x % kRowThreads * 4, first_row = tile.top + threadIdx.x / kRowThreads;
  const TapsRecord down = job.down;
  const int channels = job.channels_per_plane;
  const bool is_whole = job.stores_vectors && x + 4 <= tile.width;
  const Store store{job.element_bytes, job.out_column_stride, is_whole ? 4 * job.element_bytes : 0,
                    is_whole ? 0 : min(tile.width - x, 4)};
  const int64_t row_stride = job.out_row_stride, channel_stride = job.out_channel_stride;
  uint64_t to = out + first_row * row_stride + (tile.left + x) * store.column_stride;
  __builtin_assume(down.groups > 0);
#pragma unroll 1
  for (int y = first_row; y < tile.top + tile.height; y += kRowsATurn, to += kRowsATurn * row_stride) {
    const Taps taps(down, y);
    const uint32_t first_group = static_cast<uint32_t>(taps.window.first - (tile.rows.first & -kGroup)) / kGroup;
    const uint32_t* filtered = &shared.filtered[first_group * kPixelBytes * kWarpLanes + x];
    Sum sums[kPixelBytes][4];
#pragma unroll
    for (int i = 0; i < 4 * kPixelBytes; ++i) sums[i / 4][i % 4].start(down.shift);
#pragma unroll 1
    for (int group = 0; group < down.groups; ++group) {
      const Weights weights = taps.of_group(group);
#pragma unroll
      for (int c = 0; c < kPixelBytes; ++c, filtered += kWarpLanes) {
        const Vector rows = *reinterpret_cast<const Vector*>(filtered);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[c][i].add_group(weights, rows.words[i]);
      }
    }
#pragma unroll
    for (int c = 0; c < kPixelBytes; ++c) {
      if (c == 3 && channels == 3) break;
      Vector bits;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        bits.words[i] = (&global<const uint32_t>(elements) + 256 * c)[sums[c][i].level(down.shift)];
      store(bits, to + c * channel_stride);
    }
  }
}

/// As many blocks as can share a multiprocessor's registers with no spills.
constexpr int kResidentBlocks = kParts == 1 ? 3 : 2;

extern "C" __global__ void __launch_bounds__(kBandWarps * kWarpLanes, kResidentBlocks) kernel(const BandLaunch launch) {
  const BandRecord& job = (&global<const BandRecord>(launch.upload + launch.records))[blockIdx.z];
  Tile tile;
  tile.left = blockIdx.x * job.tile_width;
  tile.top = blockIdx.y * job.tile_height;
  tile.width = min(job.tile_width, job.width - tile.left);
  tile.height = min(job.tile_height, job.height - tile.top);
  if (tile.width <= 0 || tile.height <= 0) return;
  tile.columns = span_of(job.across, tile.left, tile.width);
  tile.rows = span_of(job.down, tile.top, tile.height);

  const uint64_t source = job.source + (job.is_uploaded ? launch.upload : 0);
#pragma unroll 1
  for (int plane = 0; plane < (kPixelBytes == 1 ? job.planes : 1); ++plane) {
    if (plane > 0) __syncthreads();
    first_pass(job, tile, source + plane * job.plane_stride);
    __syncthreads();
    second_pass(job, tile, launch.upload + job.elements + plane * 256 * sizeof(uint32_t),
                job.out + plane * job.out_channel_stride);
  }
}
