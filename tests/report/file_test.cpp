#include <weir/report.hpp>

#include <unistd.h>

#include <fstream>

#include <gtest/gtest.h>

#include "host/kernel_file.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

class File : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(folder); }
  void TearDown() override { fs::remove_all(folder); }

  const fs::path folder =
      fs::temp_directory_path() / ("weir-file-test-" + std::to_string(getpid()));
};

TEST_F(File, IsReplacedThroughALinkAndKeepsItsPermissions) {
  std::ofstream(folder / "real") << "old";
  fs::permissions(folder / "real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(host::read_kernel_file(folder / "real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

TEST_F(File, IsRefusedEarlyWhereItCannotBeMade) {
  EXPECT_NO_THROW(check_writable(folder / "new"));
  EXPECT_THROW(check_writable(folder), InputError);
  EXPECT_THROW(check_writable(folder / "missing" / "new"), InputError);
  EXPECT_TRUE(fs::is_empty(folder));
}

}  // namespace
}  // namespace weir
