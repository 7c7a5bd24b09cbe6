#pragma once

#include <filesystem>
#include <format>
#include <fstream>
#include <initializer_list>
#include <string_view>

#include <gmock/gmock.h>
#include <unistd.h>

namespace portico::testing {

/// Works in an empty folder called "home".
class InFolder : public ::testing::Test {
 protected:
  InFolder() {
    std::filesystem::create_directories(root_ / "home");
    std::filesystem::current_path(root_ / "home");
  }
  ~InFolder() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(root_);
  }

  static void write(const std::filesystem::path& path, std::string_view contents) {
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
    std::ofstream{path} << contents;
  }

  static void touch(std::initializer_list<std::filesystem::path> paths) {
    for (const auto& path : paths) write(path, "contents");
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path root_ = std::filesystem::temp_directory_path() / std::format("portico-repository-{}", getpid());
};

}  // namespace portico::testing
