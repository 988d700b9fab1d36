#include "models/trifusion/known_attacks.h"

namespace weir {
namespace {

// clang-format off
constexpr KnownAttack kAttacks[] = {
  // Floods
  {{"dos"},
   "a DoS attack, in which one source exhausts a service with a flood of requests"},
  {{"ddos"},
   "a DDoS attack, in which many sources flood one target at the same time"},
  {{"ddos attack-hoic"},
   "a HOIC DDoS attack, in which many sources flood a web server with varied HTTP requests"},
  {{"ddos attacks-loic-http"},
   "a LOIC DDoS attack, in which many sources repeat one HTTP request at a high rate"},
  {{"ddos attack-loic-udp"},
   "a LOIC DDoS attack, in which many sources send long streams of UDP packets"},
  {{"dos attacks-hulk", "dos hulk"},
   "a Hulk DoS attack, in which unique HTTP requests bypass caches and overload a web server"},
  {{"dos attacks-goldeneye", "dos goldeneye"},
   "a GoldenEye DoS attack, in which keep-alive HTTP requests use up a web server's sockets"},
  {{"dos attacks-slowloris", "dos slowloris"},
   "a Slowloris DoS attack, in which unfinished HTTP headers hold many connections open"},
  {{"dos attacks-slowhttptest", "dos slowhttptest"},
   "a slow HTTP DoS attack, in which requests are sent or read very slowly to tie up a server"},

  // Looking for a way in
  {{"scanning", "portscan", "partofahorizontalportscan"},
   "a scanning attack, in which short probes to many ports or hosts look for open services"},
  {{"reconnaissance", "probe"},
   "a reconnaissance attack, in which probes gather facts about hosts, services and systems"},
  {{"analysis"},
   "an analysis attack, in which port scans, spam and crafted pages test a web application"},
  {{"fuzzers"},
   "a fuzzing attack, in which malformed or random input is sent to make a program crash"},

  // Guessing passwords
  {{"password", "brute force"},
   "a password attack, in which repeated logins try to guess an account's credentials"},
  {{"ftp-bruteforce", "ftp-patator"},
   "an FTP brute-force attack, in which many short sessions try passwords on a file server"},
  {{"ssh-bruteforce", "ssh-patator"},
   "an SSH brute-force attack, in which many short sessions try passwords on a remote shell"},
  {{"brute force -web", "web attack - brute force"},
   "a web brute-force attack, in which a login form is submitted with one password after another"},

  // Breaking in
  {{"exploits"},
   "an exploit attack, in which crafted input abuses a known flaw in a program or system"},
  {{"shellcode"},
   "a shellcode attack, in which a small payload of machine code takes control of a process"},
  {{"generic"},
   "a generic attack, in which a technique that works on any block cipher tries to break encryption"},
  {{"heartbleed"},
   "a Heartbleed attack, in which malformed TLS heartbeats read a server's memory"},
  {{"injection"},
   "an injection attack, in which commands hidden in a request are run by the application"},
  {{"sql injection", "web attack - sql injection"},
   "an SQL injection attack, in which crafted web input changes a database query"},
  {{"xss", "brute force -xss", "web attack - xss"},
   "a cross-site scripting attack, in which web requests plant scripts that run in other users' browsers"},
  {{"r2l"},
   "a remote-to-local attack, in which an outsider gains a user's access to a machine"},
  {{"u2r"},
   "a user-to-root attack, in which an ordinary account gains an administrator's rights"},
  {{"mitm"},
   "a man-in-the-middle attack, in which traffic between two hosts is diverted and read or changed"},

  // Once inside
  {{"backdoor", "backdoors"},
   "a backdoor attack, in which a hidden channel gives lasting access without authentication"},
  {{"bot", "botnet"},
   "a botnet attack, in which an infected host regularly contacts its controller and obeys it"},
  {{"c&c"},
   "a command-and-control attack, in which malware keeps a channel open to receive orders"},
  {{"infilteration", "infiltration"},
   "an infiltration attack, in which a compromised host inside the network reaches for others"},
  {{"infiltration - portscan"},
   "an internal scanning attack, in which a compromised host probes the ports of its neighbours"},
  {{"worms"},
   "a worm attack, in which malware copies itself from host to host across the network"},
  {{"ransomware"},
   "a ransomware attack, in which malware spreads, encrypts files and demands payment"},
  {{"theft"},
   "a data theft attack, in which files or keystrokes are secretly sent out of the network"},
};

constexpr KnownAttack kVariants[] = {
  // IoT-23
  {{"c&c-heartbeat"},
   "a command-and-control heartbeat, in which tiny regular messages tell a controller that a device is alive"},
  {{"c&c-heartbeat-attack"},
   "a command-and-control heartbeat from a device that is also attacking another host"},
  {{"c&c-heartbeat-filedownload"},
   "a command-and-control heartbeat on whose channel a file is also sent to the device"},
  {{"c&c-filedownload"},
   "a command-and-control download, in which an infected device fetches a file from its controller"},
  {{"c&c-mirai"},
   "Mirai's command-and-control channel, on which an infected device waits for orders to flood a target"},
  {{"c&c-torii"},
   "Torii's command-and-control channel, on which a lasting implant takes orders and sends out data"},
  {{"c&c-partofahorizontalportscan"},
   "a command-and-control connection that is also part of a scan of one port on many hosts"},
  {{"partofahorizontalportscan-attack"},
   "a scan of one port on many hosts that goes on to attack the service that answers"},
  {{"filedownload"},
   "a malicious download, in which a file is fetched onto an infected device"},
  {{"okiru"},
   "an Okiru botnet attack, in which an infected device probes many addresses for others to infect"},
  {{"okiru-attack"},
   "an Okiru botnet attack, in which an infected device exploits a service that it has found"},

  // BoT-IoT
  {{"service_scan"},
   "a service scan, in which probes to many ports of a host find the programs that listen there"},
  {{"os_fingerprint"},
   "a fingerprinting attack, in which unusual packets reveal a host's operating system"},
  {{"keylogging"},
   "a keylogging attack, in which a user's keystrokes are secretly sent to an outside host"},
  {{"data_exfiltration", "exfiltration"},
   "a data exfiltration attack, in which a compromised host uploads its files to an outside host"},

  // CSE-CIC-IDS2018, as corrected
  {{"infiltration - dropbox download"},
   "the start of an infiltration, in which a victim downloads a malicious file from a sharing service"},
  {{"infiltration - communication victim attacker"},
   "an infiltration attack, in which a compromised host keeps a remote shell open to its attacker"},
};
// clang-format on

}  // namespace

std::span<const KnownAttack> known_attacks() { return kAttacks; }
std::span<const KnownAttack> known_variants() { return kVariants; }

}  // namespace weir
