//go:build calls

package cmsg

/*
#cgo LDFLAGS: -lrosbench_calls__rosidl_generator_c -lrosbench_calls__rosidl_typesupport_c
#include <rosbench_calls/srv/add_two_ints.h>
#include <rosbench_calls/srv/echo.h>
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/msg"
)

// AddTwoInts is rosbench_calls/AddTwoInts.
func AddTwoInts() (unsafe.Pointer, Buffer[msg.AddTwoIntsRequest], Buffer[msg.AddTwoIntsResponse]) {
	support := C.rosidl_typesupport_c__get_service_type_support_handle__rosbench_calls__srv__AddTwoInts()
	return unsafe.Pointer(support),
		bindPlain[msg.AddTwoIntsRequest](C.rosbench_calls__srv__AddTwoInts_Request__create()),
		bindPlain[msg.AddTwoIntsResponse](C.rosbench_calls__srv__AddTwoInts_Response__create())
}

func bindPlain[T, Native any](native *Native) Buffer[T] {
	return bind(native,
		func(to *Native, from *T) { *same[T](to) = *from },
		func(to *T, from *Native) { *to = *same[T](from) })
}

// Echo is rosbench_calls/Echo.
func Echo() (unsafe.Pointer, Buffer[msg.Echo], Buffer[msg.Echo]) {
	support := C.rosidl_typesupport_c__get_service_type_support_handle__rosbench_calls__srv__Echo()
	request, reply := C.rosbench_calls__srv__Echo_Request__create(), C.rosbench_calls__srv__Echo_Response__create()
	must(request != nil && reply != nil)
	return unsafe.Pointer(support),
		bindEcho(unsafe.Pointer(request), &request.id, &request.data),
		bindEcho(unsafe.Pointer(reply), &reply.id, &reply.data)
}

func bindEcho(message unsafe.Pointer, id *C.uint64_t, data *C.rosidl_runtime_c__uint8__Sequence) Buffer[msg.Echo] {
	return Buffer[msg.Echo]{
		Pointer: message,
		Store: func(from *msg.Echo) {
			*id = C.uint64_t(from.ID)
			storeBytes(data, from.Data)
		},
		Load: func(to *msg.Echo) {
			to.ID = uint64(*id)
			loadArray(&to.Data, data.data, data.size)
		},
	}
}
