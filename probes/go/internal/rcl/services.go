package rcl

/*
#include <rcl/graph.h>
#include "shim.h"
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/table"
)

// Client is the calling end of a service.
type Client struct {
	node   *C.rcl_node_t
	client *C.rcl_client_t
}

// NewClient takes a service's type support.
func (n *Node) NewClient(service *table.Topic, support unsafe.Pointer) (*Client, error) {
	options := C.rcl_client_get_default_options()
	setQoS(&options.qos, service)
	made, err := create(n.owner, "creating a client", C.rcl_get_zero_initialized_client(),
		func(c *C.rcl_client_t) C.rcl_ret_t {
			typed := (*C.rosidl_service_type_support_t)(support)
			return C.rcl_client_init(c, n.node, typed, n.owner.text(service.Name), &options)
		},
		func(c *C.rcl_client_t) C.rcl_ret_t { return C.rcl_client_fini(c, n.node) })
	return &Client{n.node, made}, err
}

// Call sends a request, and does not wait.
func (c *Client) Call(request unsafe.Pointer) error {
	return failure("calling", C.shim_send_request(c.client, request))
}

// Take reports whether there was a reply.
func (c *Client) Take(reply unsafe.Pointer) (bool, error) {
	return took(C.shim_take_response(c.client, reply))
}

// Matched is 1 once a server is there.
func (c *Client) Matched() (int, error) {
	var available C.bool
	err := check("looking for a server", func() C.rcl_ret_t {
		return C.rcl_service_server_is_available(c.node, c.client, &available)
	})
	if available {
		return 1, err
	}
	return 0, err
}

// Server is the answering end of a service.
type Server struct {
	service *C.rcl_service_t
	header  *C.rmw_request_id_t
}

// NewServer takes a service's type support.
func (n *Node) NewServer(service *table.Topic, support unsafe.Pointer) (*Server, error) {
	options := C.rcl_service_get_default_options()
	setQoS(&options.qos, service)
	made, err := create(n.owner, "creating a service", C.rcl_get_zero_initialized_service(),
		func(s *C.rcl_service_t) C.rcl_ret_t {
			typed := (*C.rosidl_service_type_support_t)(support)
			return C.rcl_service_init(s, n.node, typed, n.owner.text(service.Name), &options)
		},
		func(s *C.rcl_service_t) C.rcl_ret_t { return C.rcl_service_fini(s, n.node) })
	return &Server{made, &allocate[C.rmw_request_id_t](n.owner, 1)[0]}, err
}

// Take reports whether there was a request.
func (s *Server) Take(request unsafe.Pointer) (bool, error) {
	return took(C.shim_take_request(s.service, s.header, request))
}

// Reply answers the request that was taken last.
func (s *Server) Reply(reply unsafe.Pointer) error {
	return failure("replying", C.shim_send_response(s.service, s.header, reply))
}
