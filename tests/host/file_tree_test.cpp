#include "host/file_tree.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "support/rig.h"

namespace pciemon::test {
namespace {

TEST(DiskTree, ReadsFilesLinksAndRegisters) {
  const std::string root = testing::TempDir() + "pciemon-tree-" + std::to_string(::getpid());
  std::filesystem::create_directories(root + "/device");
  std::ofstream(root + "/device/vendor") << "0x8086\n";
  std::ofstream(root + "/device/config") << std::string("\x01\x02\x03\x04\x05\x06");
  std::filesystem::create_symlink("../drivers/nvme", root + "/device/driver");
  ASSERT_EQ(::mkfifo((root + "/device/pipe").c_str(), 0600), 0);

  const DiskTree tree(root);
  EXPECT_EQ(tree.read_integer<int>("device/vendor"), 0x8086);
  EXPECT_EQ(tree.read_dword("device/config", 1), 0x05040302U);
  EXPECT_EQ(tree.read_dword("device/config", 4), std::nullopt) << "a short read is what an unprivileged process gets";
  EXPECT_EQ(tree.link_target("device/driver"), "../drivers/nvme");
  EXPECT_THAT(tree.list("device"), testing::ElementsAre("config", "driver", "pipe", "vendor"));
  EXPECT_EQ(tree.read("device/pipe"), "");
  EXPECT_EQ(tree.read("device"), std::nullopt);
  EXPECT_EQ(tree.read("absent"), std::nullopt);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace pciemon::test
