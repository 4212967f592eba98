#pragma once

#include "io/jpeg/decoder/sequential/machine.h"

namespace pyflame_vision::io::jpeg {

/// Whether a scan's data ends as an encoder ends it: a whole unit, and ones up to the next byte.
/// It reads only the end, so it can err both ways: a cut may fall just after a unit, and a sound
/// scan may be padded otherwise.
bool ends_with_whole_unit(const Machine& machine, ByteSpan interval);

}  // namespace pyflame_vision::io::jpeg
