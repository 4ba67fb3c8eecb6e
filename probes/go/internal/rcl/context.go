// Package rcl binds the part of ROS 2's C layer that the probe uses. It knows no message type:
// a message and a type support are pointers into C's memory.
package rcl

/*
#cgo LDFLAGS: -lrcl -lrcutils -lrmw
#include <stdlib.h>
#include "shim.h"

static void log_handled(const char* logger, _GoString_ what, uint32_t number) {
  shim_log(logger, _GoStringPtr(what), _GoStringLen(what), number);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"
)

// Context owns everything that is made from it. rcl keeps pointers to its structures, so they all
// lie in C's memory. Making entities is not safe from two goroutines at once.
type Context struct {
	context *C.rcl_context_t
	clock   *C.rcl_clock_t
	finis   []func() C.rcl_ret_t
}

// NewContext starts rcl.
func NewContext() (*Context, error) {
	c := &Context{}
	options, err := create(c, "creating init options", C.rcl_get_zero_initialized_init_options(),
		func(o *C.rcl_init_options_t) C.rcl_ret_t {
			return C.rcl_init_options_init(o, C.rcutils_get_default_allocator())
		},
		func(o *C.rcl_init_options_t) C.rcl_ret_t { return C.rcl_init_options_fini(o) })
	if err != nil {
		return nil, err
	}
	c.context, err = create(c, "starting rcl", C.rcl_get_zero_initialized_context(),
		func(context *C.rcl_context_t) C.rcl_ret_t { return C.rcl_init(0, nil, options, context) },
		func(context *C.rcl_context_t) C.rcl_ret_t {
			if result := C.rcl_shutdown(context); result != C.RCL_RET_OK {
				return result
			}
			return C.rcl_context_fini(context)
		})
	if err != nil {
		return nil, err
	}
	allocator := C.rcutils_get_default_allocator()
	c.clock, err = create(c, "creating a clock", C.rcl_clock_t{},
		func(clock *C.rcl_clock_t) C.rcl_ret_t { return C.rcl_steady_clock_init(clock, &allocator) },
		func(clock *C.rcl_clock_t) C.rcl_ret_t { return C.rcl_steady_clock_fini(clock) })
	return c, err
}

// Middleware is the RMW's name for itself.
func (c *Context) Middleware() string {
	return C.GoString(C.rcl_context_get_rmw_context(c.context).implementation_identifier)
}

// Close ends every entity, the newest first, and then rcl. It returns the first error.
func (c *Context) Close() (first error) {
	for index := len(c.finis) - 1; index >= 0; index-- {
		if err := check("while shutting down", c.finis[index]); first == nil {
			first = err
		}
	}
	c.finis = nil
	return first
}

// Node is a ROS node without /rosout.
type Node struct {
	owner *Context
	node  *C.rcl_node_t
	name  *C.char
}

// NewNode adds a node to the graph.
func (c *Context) NewNode(name, namespace string) (n *Node, err error) {
	n = &Node{owner: c, name: c.text(name)}
	options := C.rcl_node_get_default_options()
	options.enable_rosout = false
	n.node, err = create(c, "creating a node", C.rcl_get_zero_initialized_node(),
		func(node *C.rcl_node_t) C.rcl_ret_t {
			return C.rcl_node_init(node, n.name, c.text(namespace), c.context, &options)
		},
		func(node *C.rcl_node_t) C.rcl_ret_t { return C.rcl_node_fini(node) })
	return n, err
}

// LogHandled logs "handled WHAT NUMBER" at the info level, to the console only.
func (n *Node) LogHandled(what string, number uint32) {
	C.log_handled(n.name, what, C.uint32_t(number))
}

// create makes one of rcl's structures, and leaves its end to Close.
func create[T any](c *Context, action string, zero T, init, fini func(*T) C.rcl_ret_t) (*T, error) {
	made := &allocate[T](c, 1)[0]
	*made = zero
	if err := check(action, func() C.rcl_ret_t { return init(made) }); err != nil {
		return nil, err
	}
	c.finis = append(c.finis, func() C.rcl_ret_t { return fini(made) })
	return made, nil
}

// allocate returns zeroed memory of C's, which lasts until Close.
func allocate[T any](c *Context, count int) []T {
	var element T
	memory := C.calloc(C.size_t(count), C.size_t(unsafe.Sizeof(element)))
	c.freeAtClose(memory)
	return unsafe.Slice((*T)(memory), count)
}

func (c *Context) text(text string) *C.char {
	copied := C.CString(text)
	c.freeAtClose(unsafe.Pointer(copied))
	return copied
}

func (c *Context) freeAtClose(memory unsafe.Pointer) {
	c.finis = append(c.finis, func() C.rcl_ret_t {
		C.free(memory)
		return C.RCL_RET_OK
	})
}

// check makes a call that has no shim. It stays on one thread until it has the error's text.
func check(action string, call func() C.rcl_ret_t) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return failure(action, C.fault_of(call()))
}

func failure(action string, fault *C.char) error {
	if fault == nil {
		return nil
	}
	err := fmt.Errorf("%s: %s", action, C.GoString(fault))
	C.free(unsafe.Pointer(fault))
	return err
}

func took(outcome C.outcome_t) (bool, error) {
	err := failure("taking from the middleware", outcome.fault)
	return err == nil && outcome.value != 0, err
}
