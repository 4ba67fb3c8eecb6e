// Package payload says what each type of message holds, and where its id goes. The contents are
// those of probes/ros/standard_types.cpp.
package payload

import (
	"strconv"

	"rosbench/probe/internal/msg"
	"rosbench/probe/internal/table"
)

// Not zero, so that no allocator can stand in for the write with fresh pages.
const fillByte = 128

var identity = msg.Quaternion{W: 1}

// Content is that of one topic's messages.
type Content[T any] struct {
	// Fill writes the whole payload of a new message, or of one that it has filled before.
	Fill func(message *T, id table.ID)
	ID   func(message *T) table.ID
	// Intact is nil unless the topic is verified.
	Intact func(message *T) bool
}

func header(id table.ID) msg.Header {
	return msg.Header{Stamp: msg.Time{Sec: int32(id.Sender()), Nanosec: id.Sequence()}, FrameID: "base_link"}
}

func idIn(header *msg.Header) table.ID {
	return table.NewID(uint32(header.Stamp.Sec), header.Stamp.Nanosec)
}

func countOf(topic *table.Topic, unit int) int {
	if topic.Bytes < unit {
		return 1
	}
	return topic.Bytes / unit
}

// tile repeats a pattern over a slice, in blocks that stay in the cache.
func tile[T any](to []T, pattern ...T) {
	const block = 4096
	done := copy(to, pattern)
	for source := done; done < len(to); {
		if done += copy(to[done:], to[:source]); source < block {
			source = done
		}
	}
}

// Twist has its id in linear.x, which is exact for fewer than 2^21 publishers.
func Twist(*table.Topic) Content[msg.Twist] {
	return Content[msg.Twist]{
		Fill: func(m *msg.Twist, id table.ID) { *m = msg.Twist{Linear: msg.Vector3{X: float64(id)}} },
		ID:   func(m *msg.Twist) table.ID { return table.ID(m.Linear.X) },
	}
}

// String is its id in decimal.
func String(*table.Topic) Content[msg.String] {
	return Content[msg.String]{
		Fill: func(m *msg.String, id table.ID) { m.Data = strconv.AppendUint(m.Data[:0], uint64(id), 10) },
		ID: func(m *msg.String) (id table.ID) {
			for _, digit := range m.Data {
				id = 10*id + table.ID(digit-'0')
			}
			return id
		},
	}
}

// Odometry is at rest at the origin.
func Odometry(*table.Topic) Content[msg.Odometry] {
	return Content[msg.Odometry]{
		Fill: func(m *msg.Odometry, id table.ID) {
			*m = msg.Odometry{Header: header(id), Pose: msg.Pose{Orientation: identity}}
		},
		ID: func(m *msg.Odometry) table.ID { return idIn(&m.Header) },
	}
}

// Path has no poses.
func Path(*table.Topic) Content[msg.Path] {
	return Content[msg.Path]{
		Fill: func(m *msg.Path, id table.ID) { m.Header = header(id) },
		ID:   func(m *msg.Path) table.ID { return idIn(&m.Header) },
	}
}

// TFMessage has its id in the stamp of each transform.
func TFMessage(topic *table.Topic) Content[msg.TFMessage] {
	names := numbered("link_", countOf(topic, transformBytes))
	return Content[msg.TFMessage]{
		Fill: func(m *msg.TFMessage, id table.ID) {
			for index := range msg.Resize(&m.Transforms, len(names)) {
				m.Transforms[index] = msg.TransformStamped{
					Header: header(id), ChildFrameID: names[index], Rotation: identity,
				}
			}
		},
		ID: func(m *msg.TFMessage) table.ID {
			if len(m.Transforms) == 0 {
				return 0
			}
			return idIn(&m.Transforms[0].Header)
		},
	}
}
