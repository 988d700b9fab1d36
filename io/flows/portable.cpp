#include "io/flows/portable.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/error.h"
#include "io/capture/packet.h"
#include "io/flows/cells.h"
#include "io/read_flows.h"

namespace weir::io {
namespace {

using enum Role;
using enum Blank;

/// Where these are among a form's inputs.
constexpr Index kProtocolInput = 0;
constexpr Index kPortInput = 1;
constexpr Index kPacketInputs = 2;
constexpr Index kByteInputs = 4;
constexpr Index kOtherInputs = 6;

constexpr Index kEthernetHeaderBytes = 14;
constexpr double kIpHeaderBytes = 20;
constexpr double kTcpHeaderBytes = 20;

/// Ethernet pads a shorter packet to this, and a meter that counts frames cannot tell by how much.
constexpr double kShortestPacket = 46;

std::string_view protocol_of(std::string_view cell) {
  // Argus names some flows of UDP by what they carry, and Zeek has one name for both kinds of ICMP.
  static constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"6", "tcp"},   {"17", "udp"},  {"tcp", "tcp"},    {"udp", "udp"},        {"1", "icmp"},
      {"58", "icmp"}, {"rtp", "udp"}, {"rtcp", "udp"},   {"udt", "udp"},        {"icmp", "icmp"},
      {"TCP", "tcp"}, {"UDP", "udp"}, {"icmp6", "icmp"}, {"ipv6-icmp", "icmp"}, {"icmpv6", "icmp"}};
  const auto find = [](std::string_view name) {
    return std::ranges::find(kSpellings, name, [](const auto& spelling) { return spelling.first; });
  };
  const auto* found = find(cell);
  if (found == std::end(kSpellings)) found = find(category_name(cell, decimal_mark_in(cell)));
  return found == std::end(kSpellings) ? "other" : found->second;
}

/// `flag` if the word has any of the letters.
unsigned flag_for(std::string_view word, std::string_view letters, unsigned flag) {
  return word.find_first_of(letters) == std::string_view::npos ? 0 : flag;
}

void from_netflow(const SourceLine& line, PortableFlow& flow) {
  const double flags = line.numbers[kOtherInputs];
  flow.tcp_flags = 0 <= flags && flags <= 0xFFFF ? static_cast<unsigned>(flags) : 0;
}

/// In a history, h is SYN with ACK, q is SYN with FIN or RST, and i is FIN with RST.
void from_zeek(const SourceLine& line, PortableFlow& flow) {
  const std::string_view history = line.word(kOtherInputs);
  if (is_blank(history)) return;
  flow.tcp_flags =
      flag_for(history, "SsHhQq", kSyn) | flag_for(history, "FfIi", kFin) | flag_for(history, "RrIi", kRst);
}

void from_suricata(const SourceLine& line, PortableFlow& flow) {
  for (const std::string_view digits : {line.word(kOtherInputs), line.word(kOtherInputs + 1)}) {
    if (is_blank(digits)) continue;
    unsigned flags = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), flags, 16);
    if (error != std::errc() || end != digits.data() + digits.size())
      fail("the TCP flags are ", quote(digits), ", which is no hexadecimal number");
    flow.tcp_flags |= flags;
  }
}

/// The second of each pair of counts is the total. The state is each side's flags, as in "FSPA_SRA".
void from_argus(const SourceLine& line, PortableFlow& flow) {
  flow.packets[1] -= flow.packets[0];
  flow.bytes[1] -= flow.bytes[0];
  const std::string_view state = line.word(kOtherInputs);
  if (flow.protocol != "tcp" || is_blank(state)) return;
  if (state.find('_') == std::string_view::npos)
    fail("the state ", quote(state), " does not show the TCP flags; export the flows with `ra -Z b`");
  flow.tcp_flags = flag_for(state, "Ss", kSyn) | flag_for(state, "Ff", kFin) | flag_for(state, "Rr", kRst);
}

/// Its lengths are those of the payload, and its headers are those of TCP or UDP.
void from_cicflowmeter(const SourceLine& line, PortableFlow& flow) {
  const std::span<const double> other = line.numbers.subspan(kOtherInputs);
  for (const int side : {0, 1}) flow.bytes[side] += other[side] + kIpHeaderBytes * flow.packets[side];
  flow.tcp_flags =
      (other[2] > 0 ? kSyn : 0) | (other[3] > 0 ? kFin : 0) | (other[4] + other[5] > 0 ? kRst : 0);
}

const PortableForm* form_of(std::string_view layout) {
  static const PortableForm kForms[] = {
      {.layouts = "netflow",
       .inputs = {{"PROTOCOL", kWord},
                  {"L4_DST_PORT", kPort},
                  {"IN_PKTS"},
                  {"OUT_PKTS"},
                  {"IN_BYTES"},
                  {"OUT_BYTES"},
                  {"TCP_FLAGS"}},
       .complete = from_netflow},
      {.layouts = kPackets,
       .inputs = std::ranges::find(layouts(), kPackets, &Layout::name)->features,
       .complete = from_netflow},
      {.layouts = "zeek",
       .inputs = {{"proto", kWord},
                  {"id.resp_p", kPort},
                  {"orig_pkts"},
                  {"resp_pkts"},
                  {"orig_ip_bytes"},
                  {"resp_ip_bytes"},
                  {"history", kWord, kNothing}},
       .complete = from_zeek},
      {.layouts = "suricata",
       .inputs = {{"proto", kWord},
                  {"dest_port", kPort, kNothing},
                  {"flow.pkts_toserver"},
                  {"flow.pkts_toclient"},
                  {"flow.bytes_toserver"},
                  {"flow.bytes_toclient"},
                  {"tcp.tcp_flags_ts", kWord, kNothing},
                  {"tcp.tcp_flags_tc", kWord, kNothing}},
       .complete = from_suricata,
       .link_header_bytes = kEthernetHeaderBytes},
      {.layouts = "argus",
       .inputs = {{"Proto", kWord},
                  {"Dport", kPort, kNothing},
                  {"SrcPkts"},
                  {"TotPkts"},
                  {"SrcBytes"},
                  {"TotBytes"},
                  {"State", kWord, kNothing}},
       .complete = from_argus,
       .link_header_bytes = kEthernetHeaderBytes,
       .advice = "; export the flows with `ra -Z b -s +spkts`"},
      {.layouts = "cicflowmeter",
       .inputs = {{"Protocol", kWord},
                  {"Destination Port|Dst Port", kPort},
                  {"Total Fwd Packet|Total Fwd Packets|Tot Fwd Pkts"},
                  {"Total Bwd Packets|Total Backward Packets|Tot Bwd Pkts"},
                  {"Total Length of Fwd Packet|Total Length of Fwd Packets|TotLen Fwd Pkts"},
                  {"Total Length of Bwd Packet|Total Length of Bwd Packets|TotLen Bwd Pkts"},
                  {"Fwd Header Length|Fwd Header Len"},
                  {"Bwd Header Length|Bwd Header Len"},
                  {"SYN Flag Count|SYN Flag Cnt"},
                  {"FIN Flag Count|FIN Flag Cnt"},
                  {"Fwd RST Flags"},
                  {"Bwd RST Flags"}},
       .complete = from_cicflowmeter,
       .advice = "; only the corrected releases count TCP flags rightly"},
  };
  const auto* found = std::ranges::find_if(
      kForms, [&](const PortableForm& form) { return layout.starts_with(form.layouts); });
  return found == std::end(kForms) ? nullptr : found;
}

}  // namespace

bool has_portable_features(std::string_view layout) { return layout == kMixed || form_of(layout) != nullptr; }

Layout portable_layout() {
  return {.features = {{"destination_port", kPort},
                       {"protocol", kWord},
                       {"source_packets"},
                       {"destination_packets"},
                       {"source_bytes"},
                       {"destination_bytes"},
                       {"source_packet_size"},
                       {"destination_packet_size"},
                       {"syn"},
                       {"fin"},
                       {"rst"}},
          .protocol = "protocol"};
}

std::array<double, 10> PortableFlow::numbers() const {
  const auto size = [&](int side) { return packets[side] == 0 ? 0 : bytes[side] / packets[side]; };
  const auto has = [&](unsigned flag) { return (tcp_flags & flag) != 0 ? 1.0 : 0.0; };
  return {destination_port, packets[0], packets[1], bytes[0],  bytes[1],
          size(0),          size(1),    has(kSyn),  has(kFin), has(kRst)};
}

Layout portable_source(Layout layout) {
  layout.portable = form_of(layout.name);
  for (const Layout::Feature& feature : std::exchange(layout.features, layout.portable->inputs))
    layout.ignored.push_back(feature.name);
  return layout;
}

PortableFlow PortableForm::read(const SourceLine& line) const {
  PortableFlow flow{.protocol = protocol_of(line.word(kProtocolInput)),
                    .packets = {line.numbers[kPacketInputs], line.numbers[kPacketInputs + 1]},
                    .bytes = {line.numbers[kByteInputs], line.numbers[kByteInputs + 1]}};
  if (flow.protocol == "tcp" || flow.protocol == "udp") {  // for ICMP, each meter puts something else there
    flow.destination_port = line.numbers[kPortInput];
    flow.port_cell = line.word(kPortInput);
  }
  complete(line, flow);
  flow.tcp_flags &= flow.protocol == "tcp" ? kSyn | kFin | kRst : 0;
  for (const int side : {0, 1}) {
    double& packets = flow.packets[side];
    packets = std::max(packets, 0.0);  // which, like the next, keeps a NaN
    const double link_bytes = packets > 0 ? static_cast<double>(line.link_header_bytes) * packets : 0;
    flow.bytes[side] = std::max(flow.bytes[side] - link_bytes, kShortestPacket * packets);
  }
  return flow;
}

bool lacks_link_headers(std::span<const std::string_view> cells, char decimal_mark) {
  const double packets = parse_number(cells[kPacketInputs], decimal_mark).value_or(0);
  const double bytes = parse_number(cells[kByteInputs], decimal_mark).value_or(0);
  constexpr double kHeaders = kIpHeaderBytes + kTcpHeaderBytes;
  return protocol_of(cells[kProtocolInput]) == "tcp" && kHeaders * packets <= bytes &&
         bytes < (kEthernetHeaderBytes + kHeaders) * packets;
}

}  // namespace weir::io
