#include "server/key_file.h"

#include <string>

#include "support/results.h"
#include "transport/loopback.h"

namespace portico {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;
using ::testing::Not;
using transport::KeyDigest;

auto grant_of(std::string_view line) -> Grant { return must(parse_keys(line)).at(0).grant; }

TEST(ParseKeys, AKeyAloneMayDoEverything) {
  EXPECT_EQ(grant_of("s3cret"), Grant::full);
  EXPECT_EQ(grant_of(" \ts3cret  # admin is only a word here"), Grant::full);
}

TEST(ParseKeys, ScopesLimitAKeyToWhatTheySay) {
  EXPECT_EQ(grant_of("k inference"), (Grant{.inference = true, .all_models = true}));
  EXPECT_EQ(grant_of("k admin"), (Grant{.administration = true, .all_models = true}));
  EXPECT_EQ(grant_of("k inference, admin"), Grant::full);
  EXPECT_EQ(grant_of("k admin model:a"), (Grant{.administration = true, .models = {"a"}}));
}

TEST(ParseKeys, ModelsAloneAreForInference) {
  EXPECT_EQ(grant_of("k model:z,model:my%20net name:shop"),
            (Grant{.inference = true, .models = {"my net", "z"}, .name = "shop"}));
}

TEST(ParseKeys, AKeyMayHoldPunctuation) { EXPECT_EQ(must(parse_keys("a#b.c=/+:\n")).at(0).secret, "a#b.c=/+:"); }

TEST(ParseKeys, AnErrorGivesTheLineAndRepeatsNoneOfIt) {
  for (const auto& [line, cause] : {std::pair{"Bearer s3cret", "word 2 is no scope"},
                                    {"s3cret inference model:", "word 3 is no scope"},
                                    {"s3cret model:a,b", "word 2 is no scope"},
                                    {"admin s3cret", "starts with a scope"},
                                    {"model:s3cret", "starts with a scope"},
                                    {"Admin", "starts with a scope"},
                                    {"s3cret,model:a", "a space before its scopes"},
                                    {"s3cret, inference", "a space before its scopes"},
                                    {"s3cret;inference", "a space before its scopes"},
                                    {"--------------------", "no letter or digit"},
                                    {"\"s3cret\"", "in quotes"},
                                    {"s3cret\u200b", "no header can carry"},
                                    {"first-s3cret admin", "on line 1 too"}}) {
    EXPECT_THAT(message_of(parse_keys(std::string{"first-s3cret\n\n"} + line)),
                AllOf(HasSubstr("line 3: "), HasSubstr(cause), Not(HasSubstr("s3cret"))));
  }
}

TEST(Keyring, AGrantOutlivesItsKey) {
  transport::Keyring keys;
  keys.replace(must(parse_keys("old model:a")));
  const Grant* grant = keys.find(KeyDigest::of("old"));
  ASSERT_TRUE(grant);

  keys.replace(must(parse_keys("new")));
  EXPECT_FALSE(keys.find(KeyDigest::of("old")));
  EXPECT_EQ(*keys.find(KeyDigest::of("new")), Grant::full);
  EXPECT_TRUE(grant->covers("a"));
}

TEST(NoKeys, OnlyLoopbackAndSocketFilesGoWithoutAWarning) {
  for (const char* host : {"127.0.0.1", "127.8.0.2", "::1"}) EXPECT_TRUE(transport::is_local({host})) << host;
  for (const char* host : {"0.0.0.0", "::", "10.127.0.1", "::10"}) EXPECT_FALSE(transport::is_local({host})) << host;
  EXPECT_TRUE(transport::is_local({.socket_path = "portico.sock"}));
}

}  // namespace
}  // namespace portico
