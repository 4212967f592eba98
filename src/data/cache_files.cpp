#include "data/cache_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/fork_safe_mutex.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::data {
namespace {

using namespace std::chrono_literals;

struct CacheHeader {
  std::array<char, 24> magic{"pyflame_vision decoded\n"};
  int64_t version = 1;
};

constexpr int64_t kHeaderBytes = sizeof(CacheHeader);
constexpr int64_t kRecordBytes = sizeof(CacheRecord);
constexpr int64_t kPixelAlignment = 64;

template <class T>
std::span<std::byte> bytes_in(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

uint64_t own_checksum(CacheRecord record) {
  return checksum_of(bytes_in(record).first(offsetof(CacheRecord, checksum)));
}

// A POSIX lock ends with its process and is not inherited by a fork. But the process's threads
// share it, and closing any descriptor of the file drops it: hence the mutex around both.
using ProcessTurn = ForkSafeMutex<CacheFiles>;

class IndexLock {
 public:
  IndexLock(const Descriptor& index, std::chrono::milliseconds patience) : index_(index) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!(held = set(F_WRLCK))) {
      if (errno != EAGAIN && errno != EACCES && errno != EINTR)
        throw FileError(errno, index.path());
      if (std::chrono::steady_clock::now() > deadline) break;
      std::this_thread::sleep_for(50us);
    }
  }
  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;
  ~IndexLock() {
    if (held) set(F_UNLCK);
  }

  bool held = false;

 private:
  bool set(short type) const {
    struct flock whole {};
    whole.l_type = type;
    return fcntl(index_.number(), F_SETLK, &whole) == 0;
  }

  const Descriptor& index_;
  std::unique_lock<std::mutex> turn_ = ProcessTurn::lock();
};

bool is_unlinked(const Descriptor& file) {
  struct stat status {};
  return fstat(file.number(), &status) == 0 && status.st_nlink == 0;
}

void resize(const Descriptor& file, int64_t bytes) {
  if (ftruncate(file.number(), bytes) != 0) throw FileError(errno, file.path());
}

}  // namespace

bool has_settled(const FileStamp& stamp) {
  const std::chrono::nanoseconds changed(stamp.changed);
  const std::chrono::milliseconds tick = changed % 1s == 0s ? 2000ms : 20ms;
  return std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) > tick;
}

uint64_t checksum_of(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

DecodedCache::Key DecodedCache::key_of(std::string_view identity) {
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  return {hash.low64, hash.high64};
}

CacheFiles::CacheFiles(const std::string& folder, bool discard) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(error.value(), folder);
  try {
    while (!open(folder, discard)) close();
  } catch (...) {
    close();
    throw;
  }
}

CacheFiles::~CacheFiles() { close(); }

void CacheFiles::close() {
  const auto turn = ProcessTurn::lock();
  index_.reset();
}

// Both files are opened, and emptied, under the index's lock, so they are always a pair.
bool CacheFiles::open(const std::string& folder, bool discard) {
  index_.emplace(folder + "/decoded.index", O_RDWR | O_CREAT);
  const IndexLock lock(*index_, 10s);
  if (!lock.held) fail("DecodedCache", "another process has kept ", index_->path(), " locked");
  if (is_unlinked(*index_)) return false;

  CacheHeader ours, found;
  if (index_->stamp().size == 0) index_->write_at(0, bytes_in(ours));
  if (index_->read_at(0, bytes_in(found)) != kHeaderBytes || found.magic != ours.magic)
    fail("DecodedCache", index_->path(),
         " is not a cache's index; remove it, or use another folder");
  if (found.version != ours.version)
    fail("DecodedCache", index_->path(), " has version ", found.version,
         "; this release reads version ", ours.version);

  pixels_.emplace(folder + "/decoded.pixels", O_RDWR | O_CREAT);
  if (discard) {  // In place, which needs no room on the disk and frees it for all users at once.
    resize(*pixels_, 0);
    resize(*index_, kHeaderBytes);
  }
  return true;
}

int64_t CacheFiles::total_bytes() const { return index_->stamp().size + pixel_bytes(); }

bool CacheFiles::has_room_for(int64_t bytes, int64_t max_bytes) const {
  return total_bytes() + bytes + kPixelAlignment + kRecordBytes <= max_bytes;
}

void CacheFiles::read_records(IndexPlace& place,
                              const std::function<void(const CacheRecord&)>& visit) const {
  constexpr int64_t kAtOnce = 4096;
  const int64_t count = (index_->stamp().size - kHeaderBytes) / kRecordBytes;
  std::vector<CacheRecord> records;
  while (place.records < count) {
    records.assign(std::min(count - place.records, kAtOnce), {});
    index_->read_at(kHeaderBytes + place.records * kRecordBytes,
                    std::as_writable_bytes(std::span(records)));
    for (const CacheRecord& record : records)
      if (record.checksum == own_checksum(record)) visit(record);
    place = {place.records + std::ssize(records), records.back().checksum};
  }
}

bool CacheFiles::still_leads_to(const IndexPlace& place) const {
  if (place.records == 0) return true;
  CacheRecord last;
  const int64_t offset = kHeaderBytes + (place.records - 1) * kRecordBytes;
  return index_->read_at(offset, bytes_in(last)) == kRecordBytes &&
         last.checksum == place.last_checksum;
}

// The pixels are written between two turns of the lock, so writers wait only for its bookkeeping.
void CacheFiles::append(const DecodedCache::Key& key, const Tensor& pixels,
                        int64_t max_bytes) const {
  const std::span<const std::byte> bytes(pixels.bytes(), pixels.numel());
  CacheRecord record{key,
                     0,
                     static_cast<int32_t>(pixels.shape()[0]),
                     static_cast<int32_t>(pixels.shape()[1]),
                     pixels.shape()[2],
                     checksum_of(bytes)};
  {
    const IndexLock lock(*index_, 20ms);
    if (!lock.held || !has_room_for(record.bytes(), max_bytes)) return;
    record.offset = (pixel_bytes() + kPixelAlignment - 1) / kPixelAlignment * kPixelAlignment;
    resize(*pixels_, record.offset + record.bytes());
  }
  pixels_->write_at(record.offset, bytes);
  record.checksum = own_checksum(record);
  const IndexLock lock(*index_, 20ms);
  if (!lock.held || total_bytes() + kRecordBytes > max_bytes) return;
  if (CacheHeader header; index_->stamp().size < kHeaderBytes)  // Someone has emptied it.
    index_->write_at(0, bytes_in(header));
  // Rounding down overwrites half a record that a full disk left.
  const int64_t whole = std::max<int64_t>(index_->stamp().size - kHeaderBytes, 0) / kRecordBytes;
  index_->write_at(kHeaderBytes + whole * kRecordBytes, bytes_in(record));
}

}  // namespace pyflame_vision::data
