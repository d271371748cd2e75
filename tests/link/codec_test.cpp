#include "link/control/codec.hpp"

#include <gmock/gmock.h>

#include "link/control/secrets.hpp"

namespace weir::link::control {
namespace {

using testing::HasSubstr;

std::string frame(int type, const std::string& body) {
  const auto length = static_cast<std::uint32_t>(body.size());
  return std::string{"WEIR"} + static_cast<char>(protocol_version) + static_cast<char>(type) +
         std::string(reinterpret_cast<const char*>(&length), 4) + body;
}

std::string error_from(const std::string& bytes) {
  Decoder decoder;
  decoder.feed(bytes);
  try {
    decoder.next();
  } catch (const MeasureError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Codec, DecodesMessagesThatArriveAByteAtATime) {
  const Plan plan{"udp", {{.role = Role::reverse, .size = 64, .rate = 0.1, .count = 1ULL << 40}}};
  Decoder decoder;
  std::vector<Message> messages;
  for (const char byte : encode(Request{plan}) + encode(Start{})) {
    decoder.feed({&byte, 1});
    if (auto message = decoder.next()) messages.push_back(*message);
  }
  ASSERT_EQ(messages.size(), 2);
  const Flow& flow = std::get<Request>(messages[0]).plan.flows.at(0);
  EXPECT_EQ(flow.role, Role::reverse);
  EXPECT_EQ(flow.rate, 0.1);
  EXPECT_EQ(flow.count, 1ULL << 40);
  EXPECT_FALSE(flow.seconds);
  EXPECT_TRUE(std::holds_alternative<Start>(messages[1]));
}

TEST(Codec, RefusesStrangersAtTheFirstWrongByte) {
  EXPECT_THAT(error_from("G"), HasSubstr("does not speak"));
  EXPECT_THAT(error_from(std::string{"WEIR\x63\0\0\0\0\0", 10}), HasSubstr("version 99"));
  EXPECT_THAT(error_from(frame(2, std::string(20'000, ' ')).substr(0, 10)),
              HasSubstr("the limit is"));
}

TEST(Codec, RefusesMalformedBodies) {
  EXPECT_EQ(error_from(frame(10, "[[1,2]]")), "no error");
  for (const char* body :
       {"", "[[1,2]", "[[-1]]", "[[1.5]]", "[[1e99]]", "[[1],2]", "{}", "[null]"}) {
    EXPECT_THAT(error_from(frame(10, body)), HasSubstr("malformed")) << body;
  }
  EXPECT_THAT(error_from(frame(99, "[]")), HasSubstr("unknown"));
  EXPECT_THAT(error_from(frame(10, std::string(10'000, '['))), HasSubstr("nesting"));
}

TEST(Secrets, AProofHoldsForOneTokenAndOneNonce) {
  const std::string proof = prove("token", "nonce");
  EXPECT_TRUE(proof_holds(proof, "token", "nonce"));
  EXPECT_FALSE(proof_holds(proof, "other", "nonce"));
  EXPECT_FALSE(proof_holds(proof, "token", "other"));
  EXPECT_FALSE(proof_holds("", "token", "nonce"));
  EXPECT_NE(make_secret(), make_secret());
}

}  // namespace
}  // namespace weir::link::control
