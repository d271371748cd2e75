// The parts of RDMA that Soft-RoCE cannot reach: very long runs, and real ports' GID tables.

#include <arpa/inet.h>

#include "link/transports/rdma/gid.hpp"
#include "link/transports/rdma/numbering.hpp"
#include "properties.hpp"

namespace weir::link::rdma {
namespace {

TEST(RdmaNumbering, SurvivesEveryWrapInEitherPhaseAndAnyOrder) {
  expect_property([] {
    Widener widen;
    std::uint64_t number = 0;
    for (int step = 0; step < 100; ++step) {
      number += *rc::gen::inRange<std::uint64_t>(1 << 28, 1 << 29);
      const std::uint64_t straggler = number - *rc::gen::inRange<std::uint64_t>(0, 1 << 20);
      for (const std::uint64_t sequence : {number, straggler, number | warmup_bit}) {
        RC_ASSERT(widen(shorten(sequence)) == sequence);
      }
    }
    RC_ASSERT(number > std::uint64_t{1} << 33);
  });
}

TEST(RdmaGid, PrefersTheAddressInUseThenVersion2ThenOneThatRoutes) {
  std::vector<Candidate> table;
  for (const char* text : {"fe80::1", "fd00::7", "::ffff:198.18.0.1", "::ffff:198.18.1.1"}) {
    for (const std::uint32_t type : {IBV_GID_TYPE_ROCE_V1, IBV_GID_TYPE_ROCE_V2}) {
      table.push_back({{.gid_index = static_cast<std::uint32_t>(table.size()), .gid_type = type}});
      ASSERT_EQ(inet_pton(AF_INET6, text, table.back().entry.gid.raw), 1);
    }
  }
  const auto chosen_from = [&](const char* address) {
    return best_of(table, {host::Address::resolve(address, AF_UNSPEC).front()});
  };
  EXPECT_EQ(chosen_from("198.18.1.1"), 7);
  EXPECT_EQ(chosen_from("fd00::7"), 3);
  EXPECT_EQ(chosen_from("127.0.0.1"), 5);
  table.resize(4);
  EXPECT_EQ(chosen_from("127.0.0.1"), 3);
}

TEST(RdmaGid, PrefersTheInfinibandPortUnderTheInterfaceInUse) {
  ibv_gid_entry first{.gid_type = IBV_GID_TYPE_IB};
  ibv_gid_entry second = first;
  ASSERT_EQ(inet_pton(AF_INET6, "fe80::b859:9f03:d4:a01", first.gid.raw), 1);
  ASSERT_EQ(inet_pton(AF_INET6, "fe80::b859:9f03:d4:a02", second.gid.raw), 1);
  const Local ipoib{{}, "00:00:10:49:fe:80:00:00:00:00:00:00:b8:59:9f:03:00:d4:0a:02"};
  const std::array<Candidate, 2> both{{{first, 100}, {second, 100}}};
  EXPECT_EQ(best_of(both, ipoib), 1);
  EXPECT_EQ(best_of(both, {{}, "9f:03:00:d4:0a:02"}), 0);
}

TEST(RdmaGid, AManagementPortDoesNotWinOverInfiniband) {
  ibv_gid_entry roce{.gid_index = 3, .gid_type = IBV_GID_TYPE_ROCE_V2};
  ASSERT_EQ(inet_pton(AF_INET6, "::ffff:198.18.0.1", roce.gid.raw), 1);
  const Local local{host::Address::resolve("198.18.0.1", AF_UNSPEC).front()};
  const Candidate infiniband{{.gid_type = IBV_GID_TYPE_IB}, 200};
  EXPECT_EQ(best_of(std::array{Candidate{roce, 25}, infiniband}, local), 1);
  EXPECT_EQ(best_of(std::array{Candidate{roce, 200}, infiniband}, local), 0);
}

TEST(RdmaPartition, NeedsOneKeyAndAFullMember) {
  EXPECT_TRUE(partitions_meet(0xffff, 0x7fff));
  EXPECT_FALSE(partitions_meet(0x7fff, 0x7fff));
  EXPECT_FALSE(partitions_meet(0x8001, 0xffff));
}

}  // namespace
}  // namespace weir::link::rdma
