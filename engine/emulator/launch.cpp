// Launches of kernels and of library calls.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "machine.h"

namespace weir::emulator {
namespace {

constexpr std::size_t kMaxParameterBytes = 4096;
constexpr unsigned kMaxClusterBlocks = 8;  // The portable limit.
constexpr dim3 kMaxBlock{1024, 1024, 64};
constexpr dim3 kMaxGrid{0x7FFFFFFF, 65535, 65535};

std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

void check_size(const char* name, dim3 size, dim3 most) {
  demand(size.x > 0 && size.y > 0 && size.z > 0, cudaErrorInvalidConfiguration, "the ", name,
         " is empty: ", size);
  demand(size.x <= most.x && size.y <= most.y && size.z <= most.z, cudaErrorInvalidConfiguration, "a ", name,
         " of ", size, " exceeds ", most);
}

unsigned cluster_blocks(const Machine& device, const cudaLaunchConfig_t& config) {
  if (config.numAttrs == 0) return 1;
  const uint3 size = config.attrs->val.clusterDim;
  demand(config.numAttrs == 1 && config.attrs->id == cudaLaunchAttributeClusterDimension && size.y == 1 &&
             size.z == 1,
         cudaErrorNotSupported, "the only launch attribute that is emulated is a cluster along x");
  demand(device.architecture() >= 90, cudaErrorNotSupported, "clusters need sm_90, not sm_",
         device.architecture());
  demand(size.x > 0 && size.x <= kMaxClusterBlocks, cudaErrorInvalidClusterSize, "a cluster has 1 to ",
         kMaxClusterBlocks, " blocks, not ", size.x);
  demand(config.gridDim.x % size.x == 0, cudaErrorInvalidClusterSize, "clusters of ", size.x,
         " blocks do not divide a grid of ", config.gridDim);
  return size.x;
}

void check_limits(const Machine& device, const cudaLaunchConfig_t& config, const KernelCall& call) {
  check_size("grid", config.gridDim, kMaxGrid);
  check_size("block", config.blockDim, kMaxBlock);
  demand(volume(config.blockDim) <= kMaxBlockThreads, cudaErrorInvalidConfiguration, "a block of ",
         config.blockDim, " exceeds ", kMaxBlockThreads, " threads");
  demand(volume(config.gridDim) <= kMaxGrid.x, cudaErrorNotSupported, "a grid of ", config.gridDim,
         " is too large to emulate");
  demand(call.parameter_bytes <= kMaxParameterBytes, cudaErrorInvalidValue, call.parameter_bytes,
         " bytes of parameters exceed ", kMaxParameterBytes);

  const auto opted = device.shared_limits.find(call.kernel);
  const std::size_t limit = opted == device.shared_limits.end()
                                ? kDefaultSharedBytes
                                : std::min(opted->second, device.card().shared_kilobytes << 10);
  demand(config.dynamicSmemBytes <= limit, cudaErrorInvalidValue, config.dynamicSmemBytes,
         " bytes of shared memory exceed this kernel's limit of ", limit);
}

void run_grid(Machine& device, const cudaLaunchConfig_t& config, unsigned cluster_size,
              const std::function<void()>& kernel) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  std::vector<unsigned> order(volume(gridDim) / cluster_size);
  std::iota(order.begin(), order.end(), 0);
  device.scheduler.arrange(order);

  // To TSan, the blocks of one runner happen one after another. Two runners that take turns show it races.
  // It has no room for the threads of two whole clusters.
  const std::size_t turns = std::min<std::size_t>(under_tsan() && cluster_size == 1 ? 2 : 1, order.size());
  while (device.runners.size() < turns * cluster_size)
    device.runners.push_back(std::make_unique<BlockRunner>());
  const std::span runners(device.runners.data(), turns * cluster_size);
  for (const auto& runner : runners) runner->begin_launch(config, kernel);
  Cluster clusters[2];
  try {
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      const unsigned block = order[turn] * cluster_size;
      Cluster& cluster = clusters[turn % turns];
      cluster.blocks = runners.subspan(turn % turns * cluster_size, cluster_size);
      cluster.run({block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y},
                  device.scheduler);
    }
  } catch (const Failure&) {
    device.runners.clear();
    throw;
  }
  for (const auto& runner : runners) runner->end_launch();
}

}  // namespace

void KernelCall::add_words(const void* argument, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(std::uintptr_t);
  words.resize(words.size() + count);
  std::memcpy(&words[words.size() - count], argument, bytes);
}

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, KernelCall call) {
  return runtime_call("cudaLaunchKernelEx", [&](Machine& device) {
    check_limits(device, config, call);
    const unsigned cluster_size = cluster_blocks(device, config);
    ++device.counters.launches;
    if (device.settings.dry_run) return;
    device.submit(config.stream, [&device, config, cluster_size, bound = std::move(call)] {
      for (const std::uintptr_t word : bound.words) device.memory.check_argument(word);
      run_grid(device, config, cluster_size, bound.run_thread);
      device.memory.check_guards();
    });
  });
}

cudaError_t launch_library_call(const char* name, cudaStream_t stream, std::vector<Operand> operands,
                                std::function<void()> body) {
  return runtime_call(name, [&](Machine& device) {
    ++device.counters.launches;
    if (device.settings.dry_run) return;
    device.submit(stream, [&device, touched = std::move(operands), run = std::move(body)] {
      for (const Operand& operand : touched) device.memory.check_operand(operand);
      run();
    });
  });
}

cudaError_t launch_with_storage(const char* name, void* storage, std::size_t& storage_bytes,
                                cudaStream_t stream, std::vector<Operand> operands,
                                std::function<void()> body) {
  // CUB takes the runtime's latest error for its own, whichever call it came from.
  if (const cudaError_t earlier = cudaGetLastError(); earlier != cudaSuccess) return earlier;
  // As in CUB, the size grows with the input, and is never zero.
  const std::size_t needed = 255 + operands.front().bytes;
  if (!storage) {
    storage_bytes = needed;
    return cudaSuccess;
  }
  if (storage_bytes < needed) {
    return refuse(cudaErrorInvalidValue,
                  text(name, ": needs ", needed, " bytes of storage, not ", storage_bytes).c_str());
  }
  operands.push_back({"the temporary storage", storage, needed});
  return launch_library_call(name, stream, std::move(operands), [storage, needed, run = std::move(body)] {
    // Before and after, so that neither an input nor an output survives sharing this memory.
    std::memset(storage, 0xFF, needed);
    run();
    std::memset(storage, 0xFF, needed);
  });
}

}  // namespace weir::emulator

using namespace weir::emulator;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute, int value) {
  return runtime_call(__func__, [&](Machine& device) {
    const CardFacts& card = device.card();
    demand(value >= 0 && value <= card.shared_kilobytes << 10, cudaErrorInvalidValue, value,
           " bytes of shared memory exceed the ", card.shared_kilobytes, " KB of the ", card.name);
    device.shared_limits[kernel] = value;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return runtime_call(__func__, [&](const Machine& device) { *attributes = {device.architecture()}; });
}

// As if each multiprocessor held one block.
cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* kernel, const cudaLaunchConfig_t* config) {
  return runtime_call(__func__, [&](const Machine& device) {
    check_limits(device, *config, {.kernel = kernel});
    demand(config->numAttrs > 0, cudaErrorInvalidValue, "the launch has no cluster size");
    *count = device.card().multiprocessors / static_cast<int>(cluster_blocks(device, *config));
  });
}
