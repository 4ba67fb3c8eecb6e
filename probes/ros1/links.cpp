#include "links.hpp"

#include <ros/names.h>
#include <ros/publication.h>
#include <ros/topic_manager.h>

#include <stdexcept>
#include <string>

#include "sockets.hpp"

namespace rosbench {
namespace {

// roscpp describes a link as "TCPROS connection on port P to [HOST:PORT on socket FD]".
int socket_in(const std::string& description) {
  const std::string mark = " on socket ";
  const std::size_t at = description.rfind(mark);
  if (at == std::string::npos) {
    throw std::runtime_error("roscpp names no socket in '" + description + "'");
  }
  return std::stoi(description.substr(at + mark.size()));
}

}  // namespace

std::vector<TopicLink> links_of(const TopicRow& topic) {
  constexpr int kTransport = 3;  // the columns of the getBusInfo call
  constexpr int kDescription = 6;
  XmlRpc::XmlRpcValue rows;
  rows.setSize(0);
  ros::TopicManager::instance()->lookupPublication(ros::names::resolve(topic.name))->getInfo(rows);
  std::vector<TopicLink> links(rows.size());
  for (int index = 0; index < rows.size(); ++index) {
    if (static_cast<std::string&>(rows[index][kTransport]) == "TCPROS") {
      links[index] = {true, has_tcp_nodelay(socket_in(rows[index][kDescription]))};
    }
  }
  return links;
}

}  // namespace rosbench
