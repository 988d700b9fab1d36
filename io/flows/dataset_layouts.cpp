// The layouts of research datasets that were made with tools of their own.
#include "io/flows/layout.h"

namespace weir::io {
namespace {

using enum Role;
using enum Blank;

Layout nsl_kdd() {
  return {
      .name = "nsl-kdd",
      .features = {{"duration"},
                   {"protocol_type", kWord},
                   {"service", kWord},
                   {"flag", kWord},
                   {"src_bytes"},
                   {"dst_bytes"},
                   {"land"},
                   {"wrong_fragment"},
                   {"urgent"},
                   {"hot"},
                   {"num_failed_logins"},
                   {"logged_in"},
                   {"num_compromised"},
                   {"root_shell"},
                   {"su_attempted"},
                   {"num_root"},
                   {"num_file_creations"},
                   {"num_shells"},
                   {"num_access_files"},
                   {"num_outbound_cmds"},
                   {"is_host_login"},
                   {"is_guest_login"},
                   {"count"},
                   {"srv_count"},
                   {"serror_rate"},
                   {"srv_serror_rate"},
                   {"rerror_rate"},
                   {"srv_rerror_rate"},
                   {"same_srv_rate"},
                   {"diff_srv_rate"},
                   {"srv_diff_host_rate"},
                   {"dst_host_count"},
                   {"dst_host_srv_count"},
                   {"dst_host_same_srv_rate"},
                   {"dst_host_diff_srv_rate"},
                   {"dst_host_same_src_port_rate"},
                   {"dst_host_srv_diff_host_rate"},
                   {"dst_host_serror_rate"},
                   {"dst_host_srv_serror_rate"},
                   {"dst_host_rerror_rate"},
                   {"dst_host_srv_rerror_rate"}},
      .labels = {"label", "labels", "class", "attack", "attack_type", "outcome"},
      .ignored = {"difficulty", "difficulty_level", "level"},
      .source = {.stand_in = {"protocol_type", "flag"}},
      .destination = {.stand_in = {"service"}},
      .id = "id",
      .bytes = {"src_bytes", "dst_bytes"},
      .duration = "duration",
      .protocol = "protocol_type",
      .headerless = {{.columns = "label,difficulty", .after_features = true},
                     {.columns = "difficulty",
                      .after_features = true,
                      .ends_in_number = true,
                      .note =
                          "took the last column for the difficulty; if it holds classes, pass --label label"},
                     {.columns = "label", .after_features = true},
                     {.after_features = true}},
      .classes =
          {{"anomaly"},
           {"dos",
            {"apache2", "back", "land", "mailbomb", "neptune", "pod", "processtable", "smurf", "teardrop",
             "udpstorm"}},
           {"probe", {"ipsweep", "mscan", "nmap", "portsweep", "saint", "satan"}},
           {"r2l",
            {"ftp write", "guess passwd", "imap", "multihop", "named", "phf", "sendmail", "snmpgetattack",
             "snmpguess", "spy", "warezclient", "warezmaster", "worm", "xlock", "xsnoop"}},
           {"u2r",
            {"buffer overflow", "httptunnel", "loadmodule", "perl", "ps", "rootkit", "sqlattack", "xterm"}}},
      .has_only_these_classes = true,
  };
}

/// The features that both forms have, so that a model of one scores the other.
Layout unsw_nb15() {
  return {
      .name = "unsw-nb15",
      .features = {{"dur"},
                   {"proto", kWord},
                   {"service", kWord, kNothing},
                   {"state", kWord},
                   {"spkts"},
                   {"dpkts"},
                   {"sbytes"},
                   {"dbytes"},
                   {"sttl"},
                   {"dttl"},
                   {"sload"},
                   {"dload"},
                   {"sloss"},
                   {"dloss"},
                   {"sinpkt|sintpkt"},
                   {"dinpkt|dintpkt"},
                   {"sjit"},
                   {"djit"},
                   {"swin"},
                   {"stcpb"},
                   {"dtcpb"},
                   {"dwin"},
                   {"tcprtt"},
                   {"synack"},
                   {"ackdat"},
                   {"smean|smeansz"},
                   {"dmean|dmeansz"},
                   {"trans_depth"},
                   {"response_body_len|res_bdy_len"},
                   {"ct_srv_src"},
                   {"ct_state_ttl"},
                   {"ct_dst_ltm"},
                   {"ct_src_dport_ltm"},
                   {"ct_dst_sport_ltm"},
                   {"ct_dst_src_ltm"},
                   {"is_ftp_login", kNumber, kNothing},
                   {"ct_ftp_cmd", kNumber, kNothing},
                   {"ct_flw_http_mthd", kNumber, kNothing},
                   {"ct_src_ltm"},
                   {"ct_srv_dst"},
                   {"is_sm_ips_ports"}},
      .labels = {"attack_cat", "label"},
      .ignored = {"rate", "ltime"},
      .source = {.address = "srcip", .port = "sport", .stand_in = {"proto", "state"}},
      .destination = {.address = "dstip", .port = "dsport", .stand_in = {"service"}},
      .id = "id",
      .bytes = {"sbytes", "dbytes"},
      .duration = "dur",
      .protocol = "proto",
      .time = "stime",
      .headerless = {{"srcip,sport,dstip,dsport,proto,state,dur,sbytes,dbytes,sttl,dttl,sloss,dloss,"
                      "service,sload,dload,spkts,dpkts,swin,dwin,stcpb,dtcpb,smean,dmean,trans_depth,"
                      "response_body_len,sjit,djit,stime,ltime,sinpkt,dinpkt,tcprtt,synack,ackdat,"
                      "is_sm_ips_ports,ct_state_ttl,ct_flw_http_mthd,is_ftp_login,ct_ftp_cmd,ct_srv_src,"
                      "ct_srv_dst,ct_dst_ltm,ct_src_ltm,ct_src_dport_ltm,ct_dst_sport_ltm,ct_dst_src_ltm,"
                      "attack_cat,label"}},
      .classes = {{"backdoor", {"backdoors"}}},
  };
}

Layout bot_iot() {
  return {
      .name = "bot-iot",
      .features = {{"flgs", kWord},
                   {"proto", kWord},
                   {"dport", kPort, kNothing},
                   {"pkts"},
                   {"bytes"},
                   {"state", kWord},
                   {"dur"},
                   {"mean"},
                   {"stddev"},
                   {"sum"},
                   {"min"},
                   {"max"},
                   {"spkts"},
                   {"dpkts"},
                   {"sbytes"},
                   {"dbytes"},
                   {"rate"},
                   {"srate"},
                   {"drate"}},
      .labels = {"category", "attack", "subcategory"},
      .ignored = {"dir", "srcid", "ltime", "smac", "dmac", "soui", "doui", "sco", "dco", "record",
                  "flgs_number", "proto_number", "state_number"},
      .source = {.address = "saddr", .port = "sport", .stand_in = {"proto", "state"}},
      .destination = {.address = "daddr", .port = "dport", .stand_in = {"dport"}},
      .id = "pkSeqID|seq",
      .bytes = {"bytes"},
      .duration = "dur",
      .protocol = "proto",
      .time = "stime",
      .headerless = {{"pkSeqID,stime,flgs,proto,saddr,sport,daddr,dport,pkts,bytes,state,ltime,seq,dur,mean,"
                      "stddev,smac,dmac,sum,min,max,soui,doui,sco,dco,spkts,dpkts,sbytes,dbytes,rate,srate,"
                      "drate,attack,category,subcategory"}},
  };
}

Layout netflow_v2() {
  return {
      .name = "netflow-v2",
      .features = {{"L4_DST_PORT", kPort},
                   {"PROTOCOL", kCode},
                   {"L7_PROTO", kCode},
                   {"IN_BYTES"},
                   {"IN_PKTS"},
                   {"OUT_BYTES"},
                   {"OUT_PKTS"},
                   {"TCP_FLAGS"},
                   {"CLIENT_TCP_FLAGS"},
                   {"SERVER_TCP_FLAGS"},
                   {"FLOW_DURATION_MILLISECONDS"},
                   {"DURATION_IN"},
                   {"DURATION_OUT"},
                   {"MIN_TTL"},
                   {"MAX_TTL"},
                   {"LONGEST_FLOW_PKT"},
                   {"SHORTEST_FLOW_PKT"},
                   {"MIN_IP_PKT_LEN"},
                   {"MAX_IP_PKT_LEN"},
                   {"SRC_TO_DST_SECOND_BYTES"},
                   {"DST_TO_SRC_SECOND_BYTES"},
                   {"RETRANSMITTED_IN_BYTES"},
                   {"RETRANSMITTED_IN_PKTS"},
                   {"RETRANSMITTED_OUT_BYTES"},
                   {"RETRANSMITTED_OUT_PKTS"},
                   {"SRC_TO_DST_AVG_THROUGHPUT"},
                   {"DST_TO_SRC_AVG_THROUGHPUT"},
                   {"NUM_PKTS_UP_TO_128_BYTES"},
                   {"NUM_PKTS_128_TO_256_BYTES"},
                   {"NUM_PKTS_256_TO_512_BYTES"},
                   {"NUM_PKTS_512_TO_1024_BYTES"},
                   {"NUM_PKTS_1024_TO_1514_BYTES"},
                   {"TCP_WIN_MAX_IN"},
                   {"TCP_WIN_MAX_OUT"},
                   {"ICMP_TYPE"},
                   {"ICMP_IPV4_TYPE"},
                   {"DNS_QUERY_TYPE"},
                   {"DNS_TTL_ANSWER"},
                   {"FTP_COMMAND_RET_CODE"}},
      .labels = {"Attack", "Label"},
      .ignored = {"DNS_QUERY_ID", "Dataset"},
      .source = {.address = "IPV4_SRC_ADDR", .port = "L4_SRC_PORT", .stand_in = {"PROTOCOL", "TCP_FLAGS"}},
      .destination = {.address = "IPV4_DST_ADDR", .port = "L4_DST_PORT", .stand_in = {"L4_DST_PORT"}},
      .bytes = {"IN_BYTES", "OUT_BYTES"},
      .duration = "FLOW_DURATION_MILLISECONDS",
      .seconds_per_unit = 1e-3,
      .protocol = "PROTOCOL",
      .time = "FLOW_START_MILLISECONDS",
      .end = "FLOW_END_MILLISECONDS",
  };
}

Layout netflow_v1() {
  Layout layout = netflow_v2();
  layout.name = "netflow-v1";
  layout.features = {{"L4_DST_PORT", kPort}, {"PROTOCOL", kCode}, {"L7_PROTO", kCode},
                     {"IN_BYTES"},           {"IN_PKTS"},         {"OUT_BYTES"},
                     {"OUT_PKTS"},           {"TCP_FLAGS"},       {"FLOW_DURATION_MILLISECONDS"}};
  return layout;
}

Layout netflow_v3() {
  Layout layout = netflow_v2();
  layout.name = "netflow-v3";
  for (const char* gap :
       {"SRC_TO_DST_IAT_MIN", "SRC_TO_DST_IAT_MAX", "SRC_TO_DST_IAT_AVG", "SRC_TO_DST_IAT_STDDEV",
        "DST_TO_SRC_IAT_MIN", "DST_TO_SRC_IAT_MAX", "DST_TO_SRC_IAT_AVG", "DST_TO_SRC_IAT_STDDEV"}) {
    layout.features.push_back({gap});
  }
  return layout;
}

}  // namespace

std::vector<Layout> dataset_layouts() {
  return {nsl_kdd(), unsw_nb15(), bot_iot(), netflow_v1(), netflow_v2(), netflow_v3()};
}

}  // namespace weir::io
