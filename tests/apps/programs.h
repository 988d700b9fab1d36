#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "io/files.h"
#include "tests/harness/support.h"

namespace weir {

using nlohmann::json;
using testing::HasSubstr;

inline constexpr const char* kSmall =
    " --set window=8 --set stem_width=32 --set graph_width1=8 --set graph_width2=8 --set graph_width3=8"
    " --set lstm_width=8 --set temporal_width=4 --set cross_heads=2 --set cross_head_width=4"
    " --set head_width=32";

/// Calls the programs as a user does, in a folder that holds 1,000 simulated flows.
class Programs : public FolderTest {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string errors;
  };

  Programs() { succeed("weir-data synth --flows 1000 > flows.csv"); }

  /// Runs a shell command in the test's folder.
  Outcome call(const std::string& command) const {
    const int status = std::system(
        join("cd '", folder(), "' && PATH='" WEIR_BIN_DIR "':$PATH && (", command, ") >out 2>errors")
            .c_str());
    return {WEXITSTATUS(status), read("out"), read("errors")};
  }

  std::string succeed(const std::string& command) const {
    const Outcome outcome = call(command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.errors;
    return outcome.out;
  }

  void expect_refusal(const std::string& command, int status, const std::string& words) const {
    const Outcome outcome = call(command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_EQ(outcome.out, "") << command;
    EXPECT_THAT(outcome.errors, HasSubstr(words)) << command;
    EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1) << outcome.errors;
  }

  std::string read(std::string_view name) const { return io::read_file(path(name)); }
  json metrics(std::string_view run) const { return json::parse(read(join(run, "/metrics.json"))); }
};

/// With the stored models, which read simulated flows.
class StoredModels : public Programs {
 protected:
  StoredModels() {
    succeed("for model in mlp hgat-lstm trifusion calibrated; do cp '" WEIR_SOURCE_DIR
            "/tests/apps/stored/'$model.safetensors $model; done");
  }

  std::vector<json> verdicts(const std::string& command) const { return parse_lines(succeed(command)); }

  static std::vector<json> parse_lines(const std::string& text) {
    std::istringstream lines(text);
    std::vector<json> all;
    for (std::string line; std::getline(lines, line);) all.push_back(json::parse(line));
    return all;
  }

  /// Runs `script` while `command`, whose process is $reader, reads what the script writes to descriptor 3.
  /// The status is the command's.
  Outcome while_live(std::string_view output, std::string_view script,
                     std::string_view command = "weir-detect hgat-lstm") const {
    save("live.sh", join("rm -f in; mkfifo in; : > live\n", command, " < in > ", output,
                         " & reader=$!\nexec 3> in\n"
                         "await() { until [ $(wc -l < live) -ge $1 ]; do sleep 0.01; done; }\n",
                         script, "\nwait $reader\n"));
    return call("timeout 60 sh live.sh");
  }
};

}  // namespace weir
