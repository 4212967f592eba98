// What the host tells the kernels. Both compile this file. An `Offset` counts bytes from the start
// of the upload.

using Offset = int64_t;

enum class Home : int { device, upload, scratch };

/// [batch..., C, H, W], with strides in bytes.
struct Planes {
  /// An address on the device, or else an offset in its home.
  int64_t start;
  Home home;
  DType dtype;
  int channels;
  int height;
  int width;
  int batch_axes;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t column_stride;
  int64_t batch_shape[5];
  int64_t batch_strides[5];
  /// Image i of a job is image i - roll here, wrapping around.
  int64_t roll;
};

/// Output i is input `start + step * i`, unless there is a table of ints, where -1 is the fill.
struct AxisRecord {
  int start;
  int step;
  Offset table;
};

enum class StepKind : int {
  remap,
  cast,
  arithmetic,
  lookup,
  select_channels,
  // The lean kernel ends here.
  curve,
  premultiply,
  color_formula,
  color_matrix,
  combine,
  lookup_in_operand,
  paste,
};

/// A Remap or a Point. Each kind reads only some of the fields.
struct StepRecord {
  StepKind kind;
  DType input;
  DType output;
  int input_channels;
  int output_channels;
  int function;
  int rule;
  /// Transposes; saturates; undoes; is integral.
  bool flag;
  /// Truncates; reads the operand at the pixel's position.
  bool second_flag;
  double a;
  double b;
  /// The fill, the constants, the table, the sources or the weights.
  Offset values;
  /// Of its `Planes`.
  Offset operand;
  /// A paste's rectangle is (start, length) here.
  AxisRecord rows;
  AxisRecord columns;
};

struct ChainRecord {
  Offset steps;
  int count;
};

struct FilterRecord {
  bool across;
  bool is_fixed;
  bool in_doubles;
  /// As SumOrder's two rules.
  bool in_fours;
  bool second_first;
  int shift;
  /// From one entry's weights to the next's.
  int stride;
  int origin;
  AxisRecord entries;
  Offset first;
  Offset count;
  Offset weights;
};

struct WarpRecord {
  int input[2];
  int canvas[2];
  int window[2];
  double to_source[8];
  bool projective;
  bool is_displaced;
  bool is_integral;
  bool in_doubles;
  int sampling;
  int rule;
  /// Whether there is a fill. There are always doubles for one: as given, then as the dtype has
  /// them.
  bool has_fill;
  Offset fill;
  Planes displacement;
};

/// A thread holds this many channels of a pixel, in registers.
inline constexpr int kChannels = 4;

enum class Resampler : int { none, filter, warp };

/// out = chain 2 (resampler 1 (chain 1 (resampler 0 (chain 0 (source))))), for a batch of images.
/// Only the first resampler can be a warp. Each group of `kChannels` channels has blocks of its own.
struct JobRecord {
  int64_t first_block;
  Planes source;
  Planes out;
  /// A step that mixes more channels than one group's, and so reads the source itself; or -1.
  Offset mixing;
  ChainRecord chains[3];
  Resampler resamplers[2];
  Offset resampler_records[2];
  int resampled_channels[2];
};

struct ReduceRecord {
  int64_t first_block;
  Planes source;
  Planes out;
  /// A Reduce's.
  int statistic;
  int64_t images;
  /// In the scratch, two doubles for each row.
  Offset rows;
  /// In the upload, zeros: for each channel of each image, a count of rows and then a histogram.
  Offset counters;
  int counters_per_channel;
};

/// The argument of the image and reduce kernels. `records` rise by `first_block`.
struct Launch {
  uint64_t upload;
  uint64_t scratch;
  Offset records;
  int count;
};

/// A block's threads cover this many pixels.
inline constexpr int kTileWidth = 32;
inline constexpr int kTileHeight = 8;
inline constexpr int kBlockThreads = kTileWidth * kTileHeight;

/// One axis of a region: the ints at which its bins' taps end, and those taps.
struct BinsRecord {
  Offset ends;
  Offset taps;
};

struct RegionRecord {
  int64_t image;
  BinsRecord down;
  BinsRecord across;
};

struct PoolLaunch {
  uint64_t upload;
  Offset regions;
  Planes features;
  Planes out;
  bool largest;
};

struct GridLaunch {
  Planes image;
  /// Read as [N, H, W, 2].
  Planes grid;
  Planes out;
  int mode;
  int padding;
  bool align_corners;
  double largest;
  /// An int that is set if a grid value is NaN or beyond `largest`.
  uint64_t flag;
};
