#include "engines/openvino/cache/entry_folder.h"

#include <chrono>
#include <filesystem>
#include <format>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "engines/scratch_folder.h"
#include "support/results.h"

namespace portico::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::SizeIs;

auto key(char digit) -> std::string { return std::format("{:0>32}", digit); }

auto written_ago(const fs::path& path, std::chrono::minutes age) -> fs::path {
  const std::ofstream file{path, std::ios::app};
  fs::last_write_time(path, fs::file_time_type::clock::now() - age);
  return path;
}

struct EntryFolder : ::testing::Test {
  auto store(char digit, std::string contents = std::string(300, 'x')) const -> Result<void> {
    return entries.store(key(digit), [&] { return contents; });
  }

  /// The contents, "none", or what is wrong.
  auto found(char digit) const -> std::string {
    const auto entry = entries.find(key(digit));
    if (!entry) return entry.error().message;
    return *entry ? std::string{as_text((*entry)->view)} : "none";
  }

  auto file(char digit, std::string_view suffix = "") const -> fs::path {
    return folder.path / std::format("{}-{}.portico{}", key(digit), geteuid(), suffix);
  }

  ScratchFolder folder;
  vino::EntryFolder entries{folder.path, 1000};  // Room for three.
};

TEST_F(EntryFolder, GivesBackWhatWasStoredAndKeepsItPrivate) {
  EXPECT_EQ(found('a'), "none");
  EXPECT_FALSE(fs::exists(folder.path));
  must(store('a', "apple"));
  EXPECT_EQ(found('a'), "apple");
  EXPECT_EQ(found('b'), "none");
  EXPECT_THAT(folder.files(), ElementsAre(file('a')));
  EXPECT_EQ(fs::status(folder.path).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(file('a')).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(EntryFolder, NoticesEveryCutAndEveryChangedByte) {
  must(store('a', "apple"));
  const auto size = fs::file_size(file('a'));
  for (std::size_t at = 0; at < size; ++at) {
    must(store('a', "apple"));
    fs::resize_file(file('a'), at);
    EXPECT_THAT(found('a'), HasSubstr("is damaged")) << at;

    must(store('a', "apple"));
    std::fstream{file('a')}.seekp(static_cast<std::streamoff>(at)).put('!');
    EXPECT_THAT(found('a'), HasSubstr("is damaged")) << at;
  }
}

TEST_F(EntryFolder, RefusesAnEntryUnderAnotherKey) {
  must(store('a'));
  fs::rename(file('a'), file('b'));
  EXPECT_THAT(found('b'), HasSubstr("is damaged"));
}

TEST_F(EntryFolder, RefusesWhatOthersCouldHaveWrittenAndReplacesIt) {
  must(store('a', "apple"));
  fs::permissions(file('a'), fs::perms::group_write, fs::perm_options::add);
  EXPECT_THAT(found('a'), HasSubstr("another user could have written"));
  must(store('a', "apple"));
  EXPECT_EQ(found('a'), "apple");

  if (chown(file('a').c_str(), geteuid() + 1, getegid()) == 0) {
    EXPECT_THAT(found('a'), HasSubstr("another user could have written"));
  }
}

TEST_F(EntryFolder, FollowsNoLinkAndWaitsForNoPipe) {
  must(store('a'));
  fs::rename(file('a'), folder.path / "elsewhere");
  fs::create_symlink("elsewhere", file('a'));
  EXPECT_THAT(found('a'), HasSubstr("cannot read"));
  ASSERT_EQ(mkfifo(file('b').c_str(), 0600), 0);
  EXPECT_THAT(found('b'), HasSubstr("another user could have written"));
}

TEST_F(EntryFolder, MakesRoomByRemovingWhatWasUsedLongestAgo) {
  for (const char digit : {'a', 'b', 'c'}) {
    must(store(digit));
    written_ago(file(digit), 10min - (digit - 'a') * 1min);
  }
  EXPECT_THAT(found('a'), SizeIs(300));
  must(store('d'));
  EXPECT_THAT(folder.files(), ElementsAre(file('a'), file('c'), file('d')));
}

TEST_F(EntryFolder, RemovesOnlyAbandonedTemporaries) {
  must(store('a'));
  written_ago(file('b', ".Ab3xYz"), 61min);
  const fs::path in_progress = written_ago(file('c', ".Ab3xYz"), 1min);
  must(store('d'));
  EXPECT_THAT(folder.files(), ElementsAre(file('a'), in_progress, file('d')));
}

TEST_F(EntryFolder, NeverRemovesOtherFiles) {
  fs::create_directories(folder.path);
  std::vector<fs::path> others{folder.path / "1234.blob", folder.path / key('e'), file('e', ".bak"), file('g'),
                               folder.path / std::format("{}-{}1.portico", key('e'), geteuid())};
  for (const fs::path& path : others) {
    std::ofstream{path} << std::string(2000, 'x');
    written_ago(path, 100h);
  }
  fs::create_symlink(others.front(), file('f'));
  others.push_back(file('f'));
  for (const char digit : {'a', 'b', 'c', 'd'}) must(store(digit));
  EXPECT_THAT(folder.files(), IsSupersetOf(others));
  EXPECT_THAT(folder.files(), SizeIs(others.size() + 3));
}

TEST_F(EntryFolder, AFailedStoreLeavesAllAsItWas) {
  must(store('a', "apple"));
  EXPECT_THAT(message_of(store('b', std::string(1000, 'x'))), HasSubstr("the limit is 1000 bytes"));
  EXPECT_THROW(std::ignore = entries.store(key('a'), [] -> std::string { throw std::runtime_error{"no"}; }),
               std::runtime_error);
  EXPECT_THAT(folder.files(), ElementsAre(file('a')));
  EXPECT_EQ(found('a'), "apple");
}

TEST_F(EntryFolder, MakesNothingForAFolderThatCannotBeWrittenTo) {
  std::ofstream{folder.path} << "a file is in the way";
  bool was_made = false;
  const auto make = [&] {
    was_made = true;
    return "";
  };
  EXPECT_THAT(message_of(entries.store(key('a'), make)), HasSubstr("cannot write to"));
  EXPECT_FALSE(was_made);
  EXPECT_EQ(found('a'), "none");
  EXPECT_THAT(folder.files(), IsEmpty());
}

TEST_F(EntryFolder, ReadersSeeOnlyWholeEntriesWhileOthersWrite) {
  const std::string one(100, '1');
  const std::string other(120, '2');
  std::vector<std::jthread> users;
  for (const std::string& contents : {one, other, one}) {
    users.emplace_back([&, contents] {
      for (int turn = 0; turn < 100; ++turn) {
        EXPECT_EQ(message_of(store('a', contents)), "no error");
        EXPECT_THAT(found('a'), AnyOf(one, other));
      }
    });
  }
}

}  // namespace
}  // namespace portico::testing
