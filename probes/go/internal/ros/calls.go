//go:build calls

package ros

import (
	"rosbench/probe/internal/cmsg"
	"rosbench/probe/internal/payload"
)

func init() {
	serviceTypes["rosbench_calls/AddTwoInts"] = serviceOf(cmsg.AddTwoInts, payload.AddTwoInts)
	serviceTypes["rosbench_calls/Echo"] = serviceOf(cmsg.Echo, payload.Echo)
}
