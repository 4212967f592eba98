// The 256-entry tables that a Reduce makes, written once for the CPU and the GPU.

/// `counts` is a histogram that is not empty.
template <class Count>
void write_equalizing_table(const Count* counts, uint8_t* table) {
  int64_t total = 0, brightest = 0;
  for (int level = 0; level < 256; ++level) {
    total += counts[level];
    if (counts[level] > 0) brightest = counts[level];
  }
  const int64_t step = (total - brightest) / 255;
  int64_t darker = step / 2;
  for (int level = 0; level < 256; darker += counts[level++]) {
    const int64_t flattened = step == 0 ? level : darker / step;
    table[level] = static_cast<uint8_t>(flattened < 255 ? flattened : 255);
  }
}

inline void write_stretching_table(double least, double greatest, uint8_t* table) {
  const double scale = greatest > least ? 255 / (greatest - least) : 1;
  for (int level = 0; level < 256; ++level) {
    const double stretched = greatest > least ? level * scale - least * scale : level;
    table[level] = static_cast<uint8_t>(stretched < 0 ? 0 : stretched > 255 ? 255 : stretched);
  }
}
