// The runtime's calls about the device and its memory.

#include <cstdio>
#include <cstring>

#include "machine.h"

using namespace weir::emulator;

namespace {

const CardFacts& card_of(const Machine& device, int number) {
  demand(number == 0, cudaErrorInvalidDevice, "there is no device ", number);
  return device.card();
}

int attribute_of(const CardFacts& card, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
      return kMaxBlockThreads;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return kDefaultSharedBytes;
    case cudaDevAttrWarpSize:
      return warpSize;
    case cudaDevAttrMultiProcessorCount:
      return card.multiprocessors;
    case cudaDevAttrComputeCapabilityMajor:
      return card.major;
    case cudaDevAttrComputeCapabilityMinor:
      return card.minor;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return card.shared_kilobytes << 10;
  }
  reject(cudaErrorInvalidValue, "unknown attribute ", attribute);
}

const char* side(bool on_device) { return on_device ? "device" : "host"; }

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&](Machine&) { *count = 1; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call(__func__, [&](const Machine& emulated) {
    const CardFacts& card = card_of(emulated, device);
    *properties = {.name = {},
                   .totalGlobalMem = static_cast<std::size_t>(card.memory_gigabytes) << 30,
                   .major = card.major,
                   .minor = card.minor,
                   .multiProcessorCount = card.multiprocessors,
                   .sharedMemPerBlockOptin = static_cast<std::size_t>(card.shared_kilobytes) << 10};
    std::snprintf(properties->name, sizeof properties->name, "%s", card.name);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call(__func__, [&](const Machine& emulated) {
    *value = attribute_of(card_of(emulated, device), attribute);
  });
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  return runtime_call(__func__, [&](Machine& device) {
    device.refuse_during_capture("allocating memory");
    *pointer = device.memory.allocate(bytes);
    ++device.counters.allocations;
  });
}

cudaError_t cudaFree(void* pointer) {
  return runtime_call(__func__, [&](Machine& device) {
    device.refuse_during_capture("freeing memory");
    device.memory.free(pointer);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    if (bytes == 0) return;
    demand(to && from, cudaErrorInvalidValue, "a pointer is null");
    const bool from_device = device.memory.contains(from);
    const bool to_device = device.memory.contains(to);
    constexpr cudaMemcpyKind kKinds[2][2] = {{cudaMemcpyHostToHost, cudaMemcpyHostToDevice},
                                             {cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice}};
    demand(kind == cudaMemcpyDefault || kind == kKinds[from_device][to_device], cudaErrorInvalidValue,
           "wrong direction for a copy from the ", side(from_device), " to the ", side(to_device));
    const auto* source = static_cast<const std::byte*>(from);
    auto* target = static_cast<std::byte*>(to);
    demand(source + bytes <= target || target + bytes <= source, cudaErrorInvalidValue,
           "the source and the destination overlap");
    if (!from_device || !to_device) {
      if (Capture* capture = device.capture_of(stream)) capture->spoil("a copy of pageable host memory");
      ++device.counters.host_copies;
    }
    device.submit(stream, [=, &device] {
      if (from_device) device.memory.check_operand({"the source", source, bytes});
      if (to_device) device.memory.check_operand({"the destination", target, bytes});
      std::memcpy(target, source, bytes);
    });
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call(__func__, [&](const Machine& device) {
    *total = static_cast<std::size_t>(device.card().memory_gigabytes) << 30;
    *free = device.memory.free_bytes();
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    if (bytes == 0) return;
    if (value != 0xFF) ++device.counters.launches;  // that is the NaN that only an emulated build fills in
    device.submit(stream, [=, &device] {
      device.memory.check_operand({"the destination", to, bytes});
      std::memset(to, value, bytes);
    });
  });
}
