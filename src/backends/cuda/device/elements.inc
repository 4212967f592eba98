// Reading and writing elements, as core/dtype.cpp does.

inline bool is_floating(DType dtype) { return dtype >= DType::float16; }

inline uint16_t to_bfloat16(float value) {
  const uint32_t bits = __float_as_uint(value);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline uint16_t to_float16(float value) {
  const uint32_t sign = __float_as_uint(value) >> 16 & 0x8000;
  const float magnitude = std::abs(value);
  if (value != value) return sign | 0x7E00;
  if (magnitude >= 65520.0F) return sign | 0x7C00;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint32_t>(std::rint(magnitude * 0x1p24F));
  const uint32_t rebiased = __float_as_uint(magnitude) - (112U << 23);
  return sign | (rebiased + 0xFFF + (rebiased >> 13 & 1)) >> 13;
}

inline float from_float16(uint32_t bits) {
  const uint32_t shifted = (bits & 0x7FFF) << 13;
  const float magnitude = (bits & 0x7C00) == 0x7C00 ? __uint_as_float(shifted | 0x7F800000)
                                                    : __uint_as_float(shifted) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class T>
int64_t truncated(T value) {
  return std::abs(value) < static_cast<T>(0x1p63) ? static_cast<int64_t>(value) : 0;
}

template <class T>
const T& element_at(const uint8_t* address) {
  return *reinterpret_cast<const T*>(address);
}

template <class T>
T load(const uint8_t* at, DType dtype) {
  switch (dtype) {
    case DType::boolean: return *at != 0;
    case DType::uint8: return *at;
    case DType::int8: return element_at<int8_t>(at);
    case DType::uint16: return element_at<uint16_t>(at);
    case DType::int16: return element_at<int16_t>(at);
    case DType::int32: return element_at<int32_t>(at);
    case DType::int64: return element_at<int64_t>(at);
    case DType::float16: return from_float16(element_at<uint16_t>(at));
    case DType::bfloat16: return __uint_as_float(uint32_t{element_at<uint16_t>(at)} << 16);
    case DType::float32: return element_at<float>(at);
    default: return element_at<double>(at);
  }
}

template <class T>
void store(T value, DType dtype, uint8_t* at) {
  const auto put = [at]<class Element>(Element element) {
    *reinterpret_cast<Element*>(at) = element;
  };
  switch (dtype) {
    case DType::boolean: return put(static_cast<uint8_t>(value != 0));
    case DType::uint8:
    case DType::int8: return put(static_cast<uint8_t>(truncated(value)));
    case DType::uint16:
    case DType::int16: return put(static_cast<uint16_t>(truncated(value)));
    case DType::int32: return put(static_cast<int32_t>(truncated(value)));
    case DType::int64: return put(truncated(value));
    case DType::float16: return put(to_float16(static_cast<float>(value)));
    case DType::bfloat16: return put(to_bfloat16(static_cast<float>(value)));
    case DType::float32: return put(static_cast<float>(value));
    default: return put(static_cast<double>(value));
  }
}

/// The value as the dtype holds it.
template <class T>
__noinline__ T represent_otherwise(T value, DType dtype) {
  switch (dtype) {
    case DType::boolean: return value != 0;
    case DType::uint8: return static_cast<uint8_t>(truncated(value));
    case DType::int8: return static_cast<int8_t>(truncated(value));
    case DType::uint16: return static_cast<uint16_t>(truncated(value));
    case DType::int16: return static_cast<int16_t>(truncated(value));
    case DType::int32: return static_cast<int32_t>(truncated(value));
    case DType::int64: return truncated(value);
    case DType::float16: return from_float16(to_float16(static_cast<float>(value)));
    case DType::bfloat16:
      return __uint_as_float(uint32_t{to_bfloat16(static_cast<float>(value))} << 16);
    default: return value;
  }
}

template <class T>
T represent(T value, DType dtype) {
  return dtype == DType::float32 ? static_cast<float>(value) : represent_otherwise(value, dtype);
}

__noinline__ inline int64_t offset_in_batch(const Planes& planes, int64_t index) {
  int64_t offset = 0;
  index -= planes.roll;
#pragma unroll 1
  for (int axis = planes.batch_axes - 1; axis >= 0; --axis) {
    const int64_t side = planes.batch_shape[axis], place = (index % side + side) % side;
    offset += place * planes.batch_strides[axis];
    index = (index - place) / side;
  }
  return offset;
}

/// Where one image of a batch starts. Division is slow, so the usual cases do without.
inline uint8_t* image_in(const Planes& planes, int64_t index, uint64_t upload = 0,
                         uint64_t scratch = 0) {
  int64_t address = planes.start + (planes.home == Home::upload    ? upload
                                    : planes.home == Home::scratch ? scratch
                                                                   : 0);
  if (planes.batch_axes == 1 && planes.roll == 0 && index < planes.batch_shape[0])
    address += index * planes.batch_strides[0];
  else if (planes.batch_axes != 0)
    address += offset_in_batch(planes, index);
  return reinterpret_cast<uint8_t*>(address);
}

inline uint8_t* element_in(const Planes& planes, uint8_t* image, int64_t channel, int64_t y,
                           int64_t x) {
  return image + channel * planes.channel_stride + y * planes.row_stride + x * planes.column_stride;
}

template <class T>
T* uploaded(uint64_t upload, Offset offset) {
  return reinterpret_cast<T*>(upload + offset);
}

/// The record of this block's job.
template <class Record>
const Record& record_of_block(const Launch& launch) {
  const Record* records = uploaded<const Record>(launch.upload, launch.records);
  int low = 0;
  for (int high = launch.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (records[middle].first_block <= blockIdx.x ? low : high) = middle;
  }
  return records[low];
}
