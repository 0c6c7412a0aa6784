// SimGrid platforms as fabrics. scripts/tests/platform_test.py holds their times against smpirun.
#include <boost/algorithm/string/replace.hpp>

#include "base/tests/support.hpp"
#include "sim/platform/writer.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

std::string platform_xml(const std::string& body) {
  return "<platform version='4.1'>\n" + body + "\n</platform>\n";
}

std::string cluster_xml(const std::string& radical, const std::string& more = "") {
  return platform_xml(fmt::format(
      "<cluster id='c' prefix='n' suffix='' radical='{}' speed='1f' bw='1GBps' lat='50us' {}/>",
      radical, more));
}

/// Two hosts, with `rest` on line 3.
std::string two_hosts_xml(const std::string& rest) {
  return platform_xml(
      "<zone id='z' routing='Full'><host id='b' speed='1f'/>"
      "<host id='a' speed='1f'/>\n" +
      rest + "</zone>");
}

std::string one_link_xml(const std::string& attributes = "") {
  return two_hosts_xml("<link id='l' bandwidth='1GBps' " + attributes +
                       "/><route src='a' dst='b'><link_ctn id='l'/></route>");
}

std::ptrdiff_t count_links(const Fabric& fabric, const std::string& link_class) {
  return std::ranges::count(fabric.links(), link_class, &Link::link_class);
}

std::string all_assumptions(const Fabric& fabric) {
  std::string text;
  for (const std::string& sentence : fabric.assumptions) text += sentence + '\n';
  return text;
}

TEST(SimGridPlatform, RanksFollowTheFile) {
  const Fabric fabric = read_fabric(cluster_xml("9-10,2"));
  std::string names;
  for (const NodeId gpu : fabric.gpus()) names += fabric.node(gpu).id;
  EXPECT_EQ(names, "n9n10n2");
  EXPECT_EQ(fabric.links().front().latency, Seconds(50e-6));
}

TEST(SimGridPlatform, DuplexClustersHaveTheirUsualShapes) {
  const auto expect = [](const std::string& xml, int nodes, int links) {
    const Fabric fabric = read_fabric(xml);
    EXPECT_EQ(fabric.nodes().count(), nodes) << xml;
    EXPECT_EQ(fabric.links().count(), 2 * links) << xml;
    for (const Link& link : fabric.links()) EXPECT_TRUE(link.reverse.valid()) << xml;
  };
  expect(cluster_xml("1-8"), 9, 8);
  expect(cluster_xml("1-3000"), 3001, 3000);
  expect(cluster_xml("1-12", "topology='TORUS' topo_parameters='3,4'"), 12, 24);
  expect(cluster_xml("1-16", "topology='FAT_TREE' topo_parameters='2;4,4;1,2;1,1'"), 22, 24);
}

TEST(SimGridPlatform, ASharedLinkIsOneLinkForBothDirections) {
  const Fabric fabric = read_fabric(one_link_xml());
  EXPECT_EQ(count_links(fabric, "net"), 1);
  EXPECT_EQ(count_links(fabric, "connector"), 4);
  EXPECT_EQ(fabric.assumptions.size(), 1);
}

TEST(SimGridPlatform, ALargeClusterIsWiredAsASmallOne) {
  const auto links = [](int hosts) {
    const std::string more = "sharing_policy='SHARED' limiter_link='1GBps' bb_bw='3GBps'";
    return read_fabric(cluster_xml(fmt::format("1-{}", hosts), more)).links().count();
  };
  EXPECT_EQ(links(1000), links(10) + (99 * (links(20) - links(10))));
}

TEST(SimGridPlatform, SaysWhereOurPathsAreNotItsRoutes) {
  EXPECT_TRUE(contains(
      all_assumptions(read_fabric(cluster_xml("1-9", "topology='TORUS' topo_parameters='3,3'"))),
      "chooses its own paths"));
  const Fabric triangle =
      read_fabric(two_hosts_xml("<host id='c' speed='1f'/><link id='slow' bandwidth='1GBps'/>"
                                "<link id='x' bandwidth='2GBps'/><link id='y' bandwidth='2GBps'/>"
                                "<route src='a' dst='b'><link_ctn id='slow'/></route>"
                                "<route src='a' dst='c'><link_ctn id='x'/></route>"
                                "<route src='c' dst='b'><link_ctn id='y'/></route>"));
  EXPECT_TRUE(contains(all_assumptions(triangle), "2 of 6 routes"));
}

TEST(SimGridPlatform, SettingsAndProfilesNeverReachSimGrid) {
  const std::string config =
      "<config><prop id='plugin' value='no-such-plugin'/><prop id='no/such' value='1'/></config>";
  const std::string said = all_assumptions(read_fabric(
      boost::replace_first_copy(one_link_xml("state_file='absent'"), "<zone", config + "<zone")));
  EXPECT_TRUE(contains(said, "<config> is left out: plugin"));
  EXPECT_TRUE(contains(said, "never fail"));
}

TEST(SimGridPlatform, MayBePastedInAPage) {
  const std::string page = "My <platform> is:\r\n```xml\r\n" + one_link_xml() + "```\r\nThanks\r\n";
  EXPECT_EQ(read_fabric(page).gpus().size(), 2);
}

TEST(SimGridPlatform, RefusalsNameTheCause) {
  const std::string route = "<route src='a' dst='b'><link_ctn id='l'/></route>";
  const std::string link = "<link id='l' bandwidth='1GBps'/>";
  const std::vector<std::pair<std::string, std::string>> cases{
      {one_link_xml("sharing_policy='WIFI'"), "line 3: <link>: collsim does not model Wi-Fi"},
      {one_link_xml("bandwidth_file='f'"), "a bandwidth that varies"},
      {boost::replace_first_copy(one_link_xml(), "Full", "Vivaldi"), "Vivaldi"},
      {two_hosts_xml(""), "no route between any two hosts"},
      {two_hosts_xml(link + boost::replace_first_copy(route, "/>", "/><link_ctn id='l'/>")),
       "crosses a link twice"},
      {one_link_xml("latency='soon'"), "line 3: SimGrid refuses it"},
      {one_link_xml("colour='red'"), "line 3: SimGrid refuses it"},
      {two_hosts_xml(route), "SimGrid refuses it"},
      {two_hosts_xml(link + route + route), "already exists"},  // SimGrid aborts
      {cluster_xml("1-2000000000"), "65536 GPUs"},
      {cluster_xml("1-4096", "topology='TORUS' topo_parameters='64,64'"), "outside flat clusters"},
      {cluster_xml("1-300", "bb_bw='1MBps' bb_sharing_policy='FATPIPE'"), "FATPIPE"},
      {platform_xml(""), "has no host"}};
  for (const auto& refused : cases)
    EXPECT_TRUE(fails_with([&] { read_fabric(refused.first); }, refused.second));
}

TEST(SimGridPlatform, EditsToAWrittenFileCount) {
  const std::string xml = platform::write_platform(load_fabric("h100:1")).xml;
  const Fabric slower = read_fabric(boost::replace_first_copy(xml, "450GBps", "7GBps"));
  EXPECT_EQ(slower.links().front().bandwidth, gigabytes_per_second(7));
  EXPECT_EQ(slower.node(slower.gpus().front()).model, "h100");

  const Fabric rewired =
      read_fabric(boost::replace_first_copy(xml, "<link ", "<router id='new'/><link "));
  EXPECT_EQ(rewired.gpus().size(), 8);
  EXPECT_TRUE(contains(all_assumptions(rewired), "rewired"));
}

TEST(SimGridPlatform, OnlyRoutesThatSimGridMightMissAreListed) {
  const auto lists_routes = [](const std::string& preset) {
    return contains(platform::write_platform(load_fabric(preset)).xml, "<bypassRoute");
  };
  EXPECT_FALSE(lists_routes("star:64"));
  EXPECT_TRUE(lists_routes("torus"));
}

}  // namespace
}  // namespace collsim::test
