// Package cmsg converts Go's messages to and from the C structures that rosidl generates.
//
// An endpoint keeps one C message for life. Go reads and writes its fields in place, and calls
// into C only to give a string or a sequence another size.
package cmsg

/*
#cgo LDFLAGS: -lrosidl_runtime_c
#include <rosidl_runtime_c/primitives_sequence_functions.h>
#include <rosidl_runtime_c/string_functions.h>

static bool assign(rosidl_runtime_c__String* to, _GoString_ from) {
  return rosidl_runtime_c__String__assignn(to, _GoStringLen(from) ? _GoStringPtr(from) : "", _GoStringLen(from));
}
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/msg"
)

// Buffer is one C message. It lasts as long as the process.
type Buffer[T any] struct {
	Pointer unsafe.Pointer
	Store   func(from *T)
	// Load reuses the slices of the Go message, and those of its strings that have not changed.
	Load func(to *T)
}

// Type is a message type.
type Type[T any] func() (support unsafe.Pointer, buffer Buffer[T])

// Service is a service type.
type Service[Request, Reply any] func() (support unsafe.Pointer, request Buffer[Request], reply Buffer[Reply])

func bind[T, Native any](native *Native, store func(*Native, *T), load func(*T, *Native)) Buffer[T] {
	must(native != nil)
	return Buffer[T]{
		Pointer: unsafe.Pointer(native),
		Store:   func(from *T) { store(native, from) },
		Load:    func(to *T) { load(to, native) },
	}
}

// must ends the process when C has no memory, as Go itself would.
func must[Bool ~bool](allocated Bool) {
	if !allocated {
		panic("out of memory for a C message")
	}
}

// view is a C array as a slice of the Go type with the same layout.
func view[T, Native any](data *Native, size C.size_t) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(data)), size)
}

func loadArray[T, Native any](to *[]T, data *Native, size C.size_t) {
	*to = append((*to)[:0], view[T](data, size)...)
}

func storeString(to *C.rosidl_runtime_c__String, from string) {
	if string(view[byte](to.data, to.size)) != from {
		must(C.assign(to, from))
	}
}

func loadString(to *string, from *C.rosidl_runtime_c__String) {
	if text := view[byte](from.data, from.size); *to != string(text) {
		*to = string(text)
	}
}

// storeText is for a string that changes with every message.
func storeText(to *C.rosidl_runtime_c__String, from []byte) {
	if int(to.size) != len(from) {
		must(C.assign(to, string(from)))
	}
	copy(view[byte](to.data, to.size), from)
}

func storeBytes(to *C.rosidl_runtime_c__uint8__Sequence, from []byte) {
	if int(to.size) != len(from) {
		C.rosidl_runtime_c__uint8__Sequence__fini(to)
		must(C.rosidl_runtime_c__uint8__Sequence__init(to, C.size_t(len(from))))
	}
	copy(view[byte](to.data, to.size), from)
}

func storeFloats(to *C.rosidl_runtime_c__float__Sequence, from []float32) {
	if int(to.size) != len(from) {
		C.rosidl_runtime_c__float__Sequence__fini(to)
		must(C.rosidl_runtime_c__float__Sequence__init(to, C.size_t(len(from))))
	}
	copy(view[float32](to.data, to.size), from)
}

func storeDoubles(to *C.rosidl_runtime_c__double__Sequence, from []float64) {
	if int(to.size) != len(from) {
		C.rosidl_runtime_c__double__Sequence__fini(to)
		must(C.rosidl_runtime_c__double__Sequence__init(to, C.size_t(len(from))))
	}
	copy(view[float64](to.data, to.size), from)
}

func storeStrings(to *C.rosidl_runtime_c__String__Sequence, from []string) {
	if int(to.size) != len(from) {
		C.rosidl_runtime_c__String__Sequence__fini(to)
		must(C.rosidl_runtime_c__String__Sequence__init(to, C.size_t(len(from))))
	}
	storeEach(to.data, from, func(to *C.rosidl_runtime_c__String, from *string) { storeString(to, *from) })
}

func storeEach[T, Native any](data *Native, from []T, store func(*Native, *T)) {
	natives := unsafe.Slice(data, len(from))
	for index := range from {
		store(&natives[index], &from[index])
	}
}

func loadEach[T, Native any](to *[]T, data *Native, size C.size_t, load func(*T, *Native)) {
	natives := unsafe.Slice(data, size)
	for index := range msg.Resize(to, len(natives)) {
		load(&(*to)[index], &natives[index])
	}
}

// same is a structure or an array of numbers alone, as the Go type with the same layout.
func same[T, Native any](native *Native) *T {
	var plain T
	if unsafe.Sizeof(plain) != unsafe.Sizeof(*native) {
		panic("a Go message's layout is not that of the C message")
	}
	return (*T)(unsafe.Pointer(native))
}
