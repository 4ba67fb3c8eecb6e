package ros

import (
	"sort"

	"rosbench/probe/internal/cmsg"
	"rosbench/probe/internal/node"
	"rosbench/probe/internal/payload"
	"rosbench/probe/internal/rcl"
	"rosbench/probe/internal/table"
)

// messageType makes the ends of a topic, each for the node's row of that index.
type messageType interface {
	advertise(h home, index int) (*rcl.Publisher, error)
	subscribe(h home, index int) (*rcl.Subscription, error)
}

var messageTypes = map[string]messageType{
	"sensor_msgs/Image":           topicOf(cmsg.Image, payload.Image),
	"sensor_msgs/CompressedImage": topicOf(cmsg.CompressedImage, payload.CompressedImage),
	"sensor_msgs/PointCloud2":     topicOf(cmsg.PointCloud2, payload.PointCloud2),
	"sensor_msgs/LaserScan":       topicOf(cmsg.LaserScan, payload.LaserScan),
	"sensor_msgs/JointState":      topicOf(cmsg.JointState, payload.JointState),
	"sensor_msgs/Imu":             topicOf(cmsg.Imu, payload.Imu),
	"nav_msgs/Odometry":           topicOf(cmsg.Odometry, payload.Odometry),
	"nav_msgs/Path":               topicOf(cmsg.Path, payload.Path),
	"geometry_msgs/Twist":         topicOf(cmsg.Twist, payload.Twist),
	"std_msgs/String":             topicOf(cmsg.String, payload.String),
}

// Types names the messages that this build can send.
func Types() (names []string) {
	for name := range messageTypes {
		names = append(names, name)
	}
	sort.Strings(names)
	return names
}

type topic[T any] struct {
	native  cmsg.Type[T]
	content func(*table.Topic) payload.Content[T]
}

func topicOf[T any](native cmsg.Type[T], content func(*table.Topic) payload.Content[T]) messageType {
	return topic[T]{native, content}
}

func (t topic[T]) advertise(h home, index int) (*rcl.Publisher, error) {
	row := &h.node.Row.Publishers[index].Topic
	support, buffer := t.native()
	publisher, err := h.ros.NewPublisher(row, support)
	if err != nil {
		return nil, err
	}
	h.node.Publishers[index] = &sender[T]{
		fill: t.content(row).Fill, buffer: buffer, send: publisher.Publish, pooled: h.pooled,
	}
	return publisher, nil
}

func (t topic[T]) subscribe(h home, index int) (*rcl.Subscription, error) {
	row := &h.node.Row.Subscriptions[index].Topic
	support, buffer := t.native()
	subscription, err := h.ros.NewSubscription(row, support)
	if err != nil {
		return nil, err
	}
	content := t.content(row)
	messages := &receiver[T]{buffer: buffer, take: subscription.Take, intact: content.Intact, pooled: h.pooled}
	h.set.AddSubscription(subscription, messages.handler(func(m *received[T]) error {
		return h.node.OnMessage(index, node.Message{ID: content.ID(&m.value), Buffer: uintptr(buffer.Pointer), Body: m})
	}))
	return subscription, nil
}
