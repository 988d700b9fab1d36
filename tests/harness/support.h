#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "engine/error.h"

namespace weir {

/// Gives each test an empty folder.
class FolderTest : public ::testing::Test {
 protected:
  FolderTest() { require(mkdtemp(folder_.data()) != nullptr, "cannot make ", folder_); }
  ~FolderTest() override { std::filesystem::remove_all(folder_); }

  const std::string& folder() const { return folder_; }
  std::string path(std::string_view name) const { return join(folder_, "/", name); }

  std::string save(std::string_view name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "weir-test-XXXXXX";
};

/// The message of the `Kind` that `action` must throw, in one line.
template <class Kind = Error, class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Kind& error) {
    EXPECT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was refused";
  return {};
}

}  // namespace weir
