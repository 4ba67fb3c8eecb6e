// Two components that filter mono8 images. They know nothing of rosbench.
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <rclcpp_components/register_node_macro.hpp>
#include <sensor_msgs/msg/image.hpp>
#include <string>
#include <utility>

namespace edge_detector {

using sensor_msgs::msg::Image;

// Replaces each pixel with a function of it and its right-hand neighbour. The header stays.
template <int (*Combine)(int, int)>
class Filter : public rclcpp::Node {
 public:
  Filter(const std::string& name, const std::string& input, const std::string& output,
         const rclcpp::NodeOptions& options)
      : Node(name, options),
        publisher_(create_publisher<Image>(output, 10)),
        subscription_(create_subscription<Image>(
            input, 10, [this](std::unique_ptr<Image> image) { filter(std::move(image)); })) {}

 private:
  void filter(std::unique_ptr<Image> image) {
    std::uint8_t* pixels = image->data.data();
    for (std::size_t next = 1, size = image->data.size(); next < size; ++next) {
      pixels[next - 1] = static_cast<std::uint8_t>(Combine(pixels[next - 1], pixels[next]));
    }
    publisher_->publish(std::move(image));
  }

  rclcpp::Publisher<Image>::SharedPtr publisher_;
  rclcpp::Subscription<Image>::SharedPtr subscription_;
};

inline int mean(int left, int right) { return (left + right) / 2; }
inline int contrast(int left, int right) { return std::abs(left - right); }

struct Blur : Filter<mean> {
  explicit Blur(const rclcpp::NodeOptions& options) : Filter("blur", "image", "blurred", options) {}
};

struct Edges : Filter<contrast> {
  explicit Edges(const rclcpp::NodeOptions& options)
      : Filter("edges", "blurred", "edges", options) {}
};

}  // namespace edge_detector

RCLCPP_COMPONENTS_REGISTER_NODE(edge_detector::Blur)
RCLCPP_COMPONENTS_REGISTER_NODE(edge_detector::Edges)
