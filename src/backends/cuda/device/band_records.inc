// What the host tells the band kernel. Both compile this file.

/// A block makes a tile of at most one column for each lane of a warp.
inline constexpr int kWarpLanes = 32;
inline constexpr int kBandWarps = 8;
/// Taps, and the rows that a warp filters at once, go in groups that fill a word with bytes.
inline constexpr int kGroup = 4;
/// Shared memory has this many bytes for each source row of a warp's group.
inline constexpr int kStagedBytes = 640;
/// And this many words for the rows after the first pass.
inline constexpr int kFilteredWords = 4096;

/// The input positions under one output.
struct alignas(8) TapWindow {
  int first;
  int end;
};

/// One pass. Output i has entry `start + step * i` of the table.
struct TapsRecord {
  /// On the device: a `TapWindow` for each entry, then each group's weights for each entry.
  uint64_t table;
  /// An even number, so that the weights are aligned.
  int entries;
  int groups;
  int start;
  int16_t step;
  int16_t shift;
};

/// One image. Strides are in bytes.
struct alignas(16) BandRecord {
  /// Where position (0, 0) of the tables would be, on the device or in the upload.
  uint64_t source;
  int64_t row_stride;
  int64_t plane_stride;
  uint64_t out;
  int64_t out_channel_stride;
  int64_t out_row_stride;
  int64_t out_column_stride;
  /// In the upload: for each channel, the bits of the element that each level becomes.
  int64_t elements;
  TapsRecord across;
  /// Its groups start at rows that are multiples of four.
  TapsRecord down;
  /// If it has groups, the vertical pass comes first and is this one. `down` then changes nothing.
  TapsRecord early;
  int width;
  int height;
  int planes;
  int channels_per_plane;
  int tile_width;
  int tile_height;
  int element_bytes;
  bool is_uploaded;
  /// Whether four elements of a row are one aligned vector.
  bool stores_vectors;
};

/// Block (x, y, z) makes tile (x, y) of record z.
struct BandLaunch {
  uint64_t upload;
  int64_t records;
};
