#include "link/connections/pool_verdict.hpp"

#include <gmock/gmock.h>

#include "link/connections/pool_figures.hpp"

namespace weir::link {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// A hundred connections on an idle path of 10 ms, between ends that have little to do.
class PoolVerdict : public testing::Test {
 protected:
  void take(Seconds in_use) {
    seen.in_use = seen.longest = in_use;
    seen.rate = static_cast<double>(seen.connections) / in_use.count();
  }
  [[nodiscard]] LinkLimit limit() const { return limit_of_pool(seen).limit; }

  Flow flow{.role = Role::ping_pong, .size = 64, .seconds = 5s, .pool = ConnectionPool{100, 64}};
  PoolEvidence seen{.flow = flow,
                    .window = 5s,
                    .rate = 9900,
                    .in_use = 10100us,
                    .path = 10ms,
                    .client = {.busy = 0.05, .cpu = 1},
                    .server = {.busy = 0.05, .cpu = 1},
                    .connections = 100};
};

TEST_F(PoolVerdict, RequestsThatMeetNoQueueNeedMoreConnections) {
  EXPECT_EQ(limit(), LinkLimit::connections);
  take(20200us);
  EXPECT_EQ(limit(), LinkLimit::network);
  flow.pool->reconnect = true;  // The handshake is a second round trip.
  EXPECT_EQ(limit(), LinkLimit::connections);
}

TEST_F(PoolVerdict, NamesTheBusierEnd) {
  take(30ms);
  seen.client.busy = 0.9;
  EXPECT_EQ(limit(), LinkLimit::sender);
  seen.server.busy = 1;
  EXPECT_EQ(limit(), LinkLimit::receiver);
  seen.server.off_core = 0.4;
  EXPECT_EQ(limit(), LinkLimit::cores);
}

TEST_F(PoolVerdict, ThreadsThatFillOneCoreNeedMoreCores) {
  seen.client = {.busy = 0.3, .cpu = 0.24, .sharers = 4, .spins = false};
  EXPECT_EQ(limit(), LinkLimit::cores);
  seen.client.cpu = 0.02;
  EXPECT_EQ(limit(), LinkLimit::connections);
}

TEST_F(PoolVerdict, AFullLinkIsNotBlamedOnOtherWork) {
  take(1s);
  seen.client.off_core = seen.server.off_core = 0.7;
  EXPECT_EQ(limit(), LinkLimit::network);
}

TEST_F(PoolVerdict, AQueueThatMayBeAtEitherPlaceIsNotBlamed) {
  take(30ms);
  seen.client.busy = seen.server.busy = 0.6;
  EXPECT_EQ(limit(), LinkLimit::unknown);
}

TEST_F(PoolVerdict, TheListenQueueMustHaveCostTime) {
  seen.listen_drops = 3;
  seen.longest = 1010ms;
  EXPECT_EQ(limit(), LinkLimit::connections);
  seen.listen_drops = 200;
  EXPECT_EQ(limit(), LinkLimit::listen_queue);
  seen.server.busy = 1;
  EXPECT_THAT(limit_of_pool(seen).text, HasSubstr("may not raise the rate"));
}

TEST_F(PoolVerdict, ARateThatWasMissedBesideFreeConnectionsIsNotTheirFault) {
  flow.rate = 9900;
  EXPECT_EQ(limit(), LinkLimit::rate);
  flow.rate = 100'000;
  EXPECT_THAT(limit_of_pool(seen).text, HasSubstr("Try --connections 2020."));
  seen.rate = 2000;
  EXPECT_EQ(limit(), LinkLimit::unknown);
}

TEST(Fairness, IsJainsIndex) {
  using Counts = std::vector<std::uint64_t>;
  EXPECT_EQ(fairness_of(Counts{7, 7, 7}), 1);
  EXPECT_EQ(fairness_of(Counts{9, 0, 0, 0}), 0.25);
  EXPECT_DOUBLE_EQ(fairness_of(Counts{1, 3}), 0.8);
}

}  // namespace
}  // namespace weir::link
