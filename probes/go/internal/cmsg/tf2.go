//go:build tf2

package cmsg

/*
#cgo LDFLAGS: -ltf2_msgs__rosidl_generator_c -ltf2_msgs__rosidl_typesupport_c
#include <geometry_msgs/msg/transform_stamped.h>
#include <tf2_msgs/msg/tf_message.h>
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/msg"
)

// TFMessage is tf2_msgs/TFMessage.
func TFMessage() (unsafe.Pointer, Buffer[msg.TFMessage]) {
	support := C.rosidl_typesupport_c__get_message_type_support_handle__tf2_msgs__msg__TFMessage()
	return unsafe.Pointer(support), bind(C.tf2_msgs__msg__TFMessage__create(), storeTFMessage, loadTFMessage)
}

func storeTFMessage(to *C.tf2_msgs__msg__TFMessage, from *msg.TFMessage) {
	if int(to.transforms.size) != len(from.Transforms) {
		C.geometry_msgs__msg__TransformStamped__Sequence__fini(&to.transforms)
		must(C.geometry_msgs__msg__TransformStamped__Sequence__init(&to.transforms, C.size_t(len(from.Transforms))))
	}
	storeEach(to.transforms.data, from.Transforms, storeTransformStamped)
}

func loadTFMessage(to *msg.TFMessage, from *C.tf2_msgs__msg__TFMessage) {
	loadEach(&to.Transforms, from.transforms.data, from.transforms.size, loadTransformStamped)
}

func storeTransformStamped(to *C.geometry_msgs__msg__TransformStamped, from *msg.TransformStamped) {
	storeHeader(&to.header, &from.Header)
	storeString(&to.child_frame_id, from.ChildFrameID)
	*same[msg.Vector3](&to.transform.translation) = from.Translation
	*same[msg.Quaternion](&to.transform.rotation) = from.Rotation
}

func loadTransformStamped(to *msg.TransformStamped, from *C.geometry_msgs__msg__TransformStamped) {
	loadHeader(&to.Header, &from.header)
	loadString(&to.ChildFrameID, &from.child_frame_id)
	to.Translation = *same[msg.Vector3](&from.transform.translation)
	to.Rotation = *same[msg.Quaternion](&from.transform.rotation)
}
