// Streams, graphs and events. Work is done as it is submitted, so a wait only counts and checks the rules.

#include <chrono>
#include <utility>

#include "machine.h"

using namespace weir::emulator;

struct CUstream_st {};
struct CUgraph_st {
  std::vector<Work> work;
};
struct CUgraphExec_st {
  std::vector<Work> work;
};
struct CUevent_st {
  std::optional<std::chrono::steady_clock::time_point> time;
};

namespace weir::emulator {

void Capture::spoil(const char* forbidden) {
  if (!spoiled_by) spoiled_by = forbidden;
  reject(cudaErrorStreamCaptureUnsupported, forbidden, " is not permitted during capture");
}

Capture* Machine::capture_of(cudaStream_t stream) {
  const auto found = streams.find(stream);
  demand(found != streams.end(), cudaErrorInvalidResourceHandle, "there is no such stream");
  return found->second ? &*found->second : nullptr;
}

void Machine::refuse_during_capture(const char* forbidden) {
  for (auto& [stream, capture] : streams) {
    if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->mode == cudaStreamCaptureModeGlobal || capture->thread == std::this_thread::get_id()) {
      capture->spoil(forbidden);
    }
  }
}

void Machine::submit(cudaStream_t stream, Work work) {
  if (Capture* capture = capture_of(stream)) {
    capture->work.push_back(std::move(work));
    return;
  }
  if (!stream) refuse_during_capture("work on the default stream");
  const DeviceMemory::Access access(memory);
  work();
}

}  // namespace weir::emulator

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(flags <= cudaStreamNonBlocking, cudaErrorInvalidValue, "unknown flags ", flags);
    *stream = new CUstream_st;
    device.streams.emplace(*stream, std::nullopt);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(stream && device.streams.erase(stream), cudaErrorInvalidResourceHandle, "there is no such stream");
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    if (Capture* capture = device.capture_of(stream)) capture->spoil("waiting for the stream");
    ++device.counters.waits;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [&](Machine& device) {
    for (auto& [stream, capture] : device.streams) {
      if (capture) capture->spoil("waiting for the device");
    }
    ++device.counters.waits;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(stream, cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
    demand(!device.capture_of(stream), cudaErrorIllegalState, "the stream is already being captured");
    device.streams[stream] = Capture{mode, std::this_thread::get_id(), {}};
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call(__func__, [&](Machine& device) {
    *graph = nullptr;
    demand(device.capture_of(stream), cudaErrorIllegalState, "the stream is not being captured");
    Capture capture = *std::exchange(device.streams[stream], std::nullopt);
    demand(!capture.spoiled_by, cudaErrorStreamCaptureInvalidated, "the capture was spoiled by ",
           capture.spoiled_by);
    *graph = new CUgraph_st{std::move(capture.work)};
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return runtime_call(__func__, [&](Machine&) {
    demand(graph, cudaErrorInvalidValue, "the graph is null");
    demand(flags == 0, cudaErrorNotSupported, "flags are not emulated");
    *executable = new CUgraphExec_st{graph->work};
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(executable, cudaErrorInvalidValue, "the graph is null");
    if (Capture* capture = device.capture_of(stream)) capture->spoil("launching a graph");
    ++device.counters.graph_launches;
    device.submit(stream, [executable] {
      for (const Work& work : executable->work) work();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&](Machine&) {
    demand(graph, cudaErrorInvalidValue, "the graph is null");
    delete graph;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call(__func__, [&](Machine&) {
    demand(executable, cudaErrorInvalidValue, "the graph is null");
    delete executable;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return runtime_call(__func__, [&](Machine&) { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(event, cudaErrorInvalidResourceHandle, "the event is null");
    event->time.reset();  // A captured event only marks a dependency, and has no time.
    if (!device.capture_of(stream)) event->time = std::chrono::steady_clock::now();
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [&](Machine& device) {
    demand(event, cudaErrorInvalidResourceHandle, "the event is null");
    device.refuse_during_capture("waiting for an event");
    ++device.counters.waits;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(__func__, [&](Machine&) {
    demand(start && end && start->time && end->time, cudaErrorInvalidResourceHandle,
           "an event has not been recorded outside a capture");
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&](Machine&) {
    demand(event, cudaErrorInvalidResourceHandle, "the event is null");
    delete event;
  });
}
