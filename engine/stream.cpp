#include "engine/stream.h"

#include "engine/backend.h"

namespace weir {

std::string_view to_text(Device device) { return device == Device::kCpu ? "cpu" : "cuda"; }
std::string_view to_text(Precision precision) { return precision == Precision::kFp32 ? "fp32" : "bf16"; }

Stream::Stream(Device device) : backend_(device == Device::kCpu ? &cpu_backend() : &cuda_backend()) {}

Device Stream::device() const { return backend_->device; }

void Stream::synchronize() const { backend_->synchronize(); }

}  // namespace weir
