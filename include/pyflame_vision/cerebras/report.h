#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "pyflame_vision/core/geometry.h"

namespace pyflame_vision::cerebras {

/// One trip from the host to the PEs and back, for one image. Its steps run without leaving the PE.
struct PassReport {
  std::vector<std::string> steps = {};
  /// What is cut into tiles, one tile, and how many there are each way.
  Size image = {};
  Size tile = {};
  Size tiles = {};
  /// A tile has this many of the channels, so each position has `slabs` tiles.
  int tile_channels = 0;
  int slabs = 1;
  /// The input that the host sends for a tile, and the most rows and columns that a neighbour adds.
  Size window = {};
  Size halo = {};
  /// The launches that the tiles need on the grid.
  int64_t rounds = 0;
  /// The least `Options::memory` that holds this tile.
  int64_t bytes_per_pe = 0;
  int64_t uploaded_bytes = 0;
  int64_t downloaded_bytes = 0;
  /// In one round. The operations, scalar and vector together, are estimated for each kernel.
  int64_t wavelets_per_link = 0;
  int64_t operations_per_pe = 0;
  /// Float arithmetic and conversions on single values.
  int64_t scalar_operations_per_pe = 0;
  /// The elements that DSD operations write, and the number of those operations.
  int64_t vector_operations_per_pe = 0;
  int64_t vector_starts_per_pe = 0;
};

/// How an input is laid out on a wafer. Nothing here was measured on one.
struct Report {
  std::string arch;
  /// The PEs that share one image, and those of the whole program.
  Size grid;
  Size rectangle;
  int64_t images = 0;
  /// What each PE sets aside for data.
  int64_t reserved_bytes = 0;
  std::vector<PassReport> passes;
  /// The program's code and stack, estimated from its sources. Data gets at most the rest of 48 KB.
  int64_t estimated_code_bytes = 0;

  /// The most of any pass.
  int64_t bytes_per_pe() const;
  /// For one image, over all passes and rounds.
  int64_t uploaded_bytes() const;
  int64_t downloaded_bytes() const;
  int64_t wavelets_per_link() const;
  int64_t operations_per_pe() const;
  int64_t scalar_operations_per_pe() const;
  int64_t vector_operations_per_pe() const;
  int64_t vector_starts_per_pe() const;
  /// At 20 cycles for a scalar operation, 1 for a vector's element and 44 to start a vector.
  int64_t estimated_cycles_per_pe() const;

  /// Estimates for a full wafer: the grids that fit on it, and their rate if a PE took those cycles
  /// at 850 MHz and never waited. A host could not feed that.
  int64_t estimated_images_at_once() const;
  double estimated_images_per_second() const;
};

std::ostream& operator<<(std::ostream& out, const Report& report);

}  // namespace pyflame_vision::cerebras
