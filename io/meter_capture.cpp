#include "io/meter_capture.h"

#include <ostream>

#include "io/flows/choices.h"
#include "io/flows/line_source.h"

namespace weir::io {

std::vector<std::string> meter_capture(const std::string& path, const ReadOptions& options, std::ostream& out,
                                       const std::atomic<bool>* stop) {
  const Patience patience{.live = true, .stop = stop};
  LineSource source(path, gather_choices(options).meter(), patience);
  if (source.stopped() && !source.is_capture()) return {};
  require(source.is_capture(), source.name(), ": this is no pcap or pcapng capture");
  for (TextChunk chunk; out && source.read(chunk, patience);) out << chunk.text << std::flush;
  return source.notes();
}

}  // namespace weir::io
