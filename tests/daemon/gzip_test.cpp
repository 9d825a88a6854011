#include "http/gzip.h"

#include <gtest/gtest.h>

namespace pciemon::test {
namespace {

TEST(Gzip, IsSentOnlyToWhoAcceptsIt) {
  for (const char* header : {"gzip", "br, GZip;q=0.5", "*", "identity;q=0, gzip"})
    EXPECT_TRUE(http::accepts_gzip(header)) << header;
  for (const char* header : {"", "identity", "gzip;q=0", "*, gzip; q=0.0", "notgzip"})
    EXPECT_FALSE(http::accepts_gzip(header)) << header;
}

}  // namespace
}  // namespace pciemon::test
