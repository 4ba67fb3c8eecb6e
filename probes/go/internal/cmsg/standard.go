package cmsg

/*
#cgo LDFLAGS: -lgeometry_msgs__rosidl_generator_c -lgeometry_msgs__rosidl_typesupport_c
#cgo LDFLAGS: -lnav_msgs__rosidl_generator_c -lnav_msgs__rosidl_typesupport_c
#cgo LDFLAGS: -lstd_msgs__rosidl_generator_c -lstd_msgs__rosidl_typesupport_c
#include <geometry_msgs/msg/pose_stamped.h>
#include <geometry_msgs/msg/twist.h>
#include <nav_msgs/msg/odometry.h>
#include <nav_msgs/msg/path.h>
#include <std_msgs/msg/string.h>
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/msg"
)

func storeHeader(to *C.std_msgs__msg__Header, from *msg.Header) {
	*same[msg.Time](&to.stamp) = from.Stamp
	storeString(&to.frame_id, from.FrameID)
}

func loadHeader(to *msg.Header, from *C.std_msgs__msg__Header) {
	to.Stamp = *same[msg.Time](&from.stamp)
	loadString(&to.FrameID, &from.frame_id)
}

// String is std_msgs/String.
func String() (unsafe.Pointer, Buffer[msg.String]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__std_msgs__msg__String()
	return unsafe.Pointer(support), bind(C.std_msgs__msg__String__create(), storeStringMessage, loadStringMessage)
}

func storeStringMessage(to *C.std_msgs__msg__String, from *msg.String) {
	storeText(&to.data, from.Data)
}

func loadStringMessage(to *msg.String, from *C.std_msgs__msg__String) {
	loadArray(&to.Data, from.data.data, from.data.size)
}

// Twist is geometry_msgs/Twist.
func Twist() (unsafe.Pointer, Buffer[msg.Twist]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__geometry_msgs__msg__Twist()
	return unsafe.Pointer(support), bind(C.geometry_msgs__msg__Twist__create(), storeTwist, loadTwist)
}

func storeTwist(to *C.geometry_msgs__msg__Twist, from *msg.Twist) {
	*same[msg.Vector3](&to.linear) = from.Linear
	*same[msg.Vector3](&to.angular) = from.Angular
}

func loadTwist(to *msg.Twist, from *C.geometry_msgs__msg__Twist) {
	to.Linear = *same[msg.Vector3](&from.linear)
	to.Angular = *same[msg.Vector3](&from.angular)
}

// Odometry is nav_msgs/Odometry.
func Odometry() (unsafe.Pointer, Buffer[msg.Odometry]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__nav_msgs__msg__Odometry()
	return unsafe.Pointer(support), bind(C.nav_msgs__msg__Odometry__create(), storeOdometry, loadOdometry)
}

func storeOdometry(to *C.nav_msgs__msg__Odometry, from *msg.Odometry) {
	storeHeader(&to.header, &from.Header)
	storeString(&to.child_frame_id, from.ChildFrameID)
	*same[msg.Pose](&to.pose.pose) = from.Pose
	*same[[36]float64](&to.pose.covariance) = from.PoseCovariance
	*same[msg.Twist](&to.twist.twist) = from.Twist
	*same[[36]float64](&to.twist.covariance) = from.TwistCovariance
}

func loadOdometry(to *msg.Odometry, from *C.nav_msgs__msg__Odometry) {
	loadHeader(&to.Header, &from.header)
	loadString(&to.ChildFrameID, &from.child_frame_id)
	to.Pose = *same[msg.Pose](&from.pose.pose)
	to.PoseCovariance = *same[[36]float64](&from.pose.covariance)
	to.Twist = *same[msg.Twist](&from.twist.twist)
	to.TwistCovariance = *same[[36]float64](&from.twist.covariance)
}

// Path is nav_msgs/Path.
func Path() (unsafe.Pointer, Buffer[msg.Path]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__nav_msgs__msg__Path()
	return unsafe.Pointer(support), bind(C.nav_msgs__msg__Path__create(), storePath, loadPath)
}

func storePath(to *C.nav_msgs__msg__Path, from *msg.Path) {
	storeHeader(&to.header, &from.Header)
	if int(to.poses.size) != len(from.Poses) {
		C.geometry_msgs__msg__PoseStamped__Sequence__fini(&to.poses)
		must(C.geometry_msgs__msg__PoseStamped__Sequence__init(&to.poses, C.size_t(len(from.Poses))))
	}
	storeEach(to.poses.data, from.Poses, storePoseStamped)
}

func loadPath(to *msg.Path, from *C.nav_msgs__msg__Path) {
	loadHeader(&to.Header, &from.header)
	loadEach(&to.Poses, from.poses.data, from.poses.size, loadPoseStamped)
}

func storePoseStamped(to *C.geometry_msgs__msg__PoseStamped, from *msg.PoseStamped) {
	storeHeader(&to.header, &from.Header)
	*same[msg.Pose](&to.pose) = from.Pose
}

func loadPoseStamped(to *msg.PoseStamped, from *C.geometry_msgs__msg__PoseStamped) {
	loadHeader(&to.Header, &from.header)
	to.Pose = *same[msg.Pose](&from.pose)
}
