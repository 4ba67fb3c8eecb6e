//go:build tf2

package ros

import (
	"rosbench/probe/internal/cmsg"
	"rosbench/probe/internal/payload"
)

func init() { messageTypes["tf2_msgs/TFMessage"] = topicOf(cmsg.TFMessage, payload.TFMessage) }
