package ros

import (
	"rosbench/probe/internal/cmsg"
	"rosbench/probe/internal/payload"
	"rosbench/probe/internal/rcl"
	"rosbench/probe/internal/table"
)

// serviceType makes the ends of a service, each for the node's row of that index.
// A reply names its call, so a client keeps nothing to prune.
type serviceType interface {
	serve(h home, index int) error
	call(h home, index int) (*rcl.Client, error)
}

// serviceTypes is empty but in probe-go-calls.
var serviceTypes = map[string]serviceType{}

type service[Request, Reply any] struct {
	native  cmsg.Service[Request, Reply]
	content func(*table.Topic) payload.Exchange[Request, Reply]
}

func serviceOf[Request, Reply any](
	native cmsg.Service[Request, Reply], content func(*table.Topic) payload.Exchange[Request, Reply],
) serviceType {
	return service[Request, Reply]{native, content}
}

func (s service[Request, Reply]) serve(h home, index int) error {
	row := &h.node.Row.Servers[index].Topic
	support, requestBuffer, replyBuffer := s.native()
	server, err := h.ros.NewServer(row, support)
	if err != nil {
		return err
	}
	content := s.content(row)
	var request *Request
	replier := &sender[Reply]{
		fill:   func(reply *Reply, _ table.ID) { content.Answer(reply, request) },
		buffer: replyBuffer, send: server.Reply, pooled: h.pooled,
	}
	requests := &receiver[Request]{buffer: requestBuffer, take: server.Take, pooled: h.pooled}
	h.set.AddServer(server, requests.handler(func(m *received[Request]) error {
		request = &m.value
		return h.node.OnRequest(index, content.Request.ID(request), replier)
	}))
	return nil
}

func (s service[Request, Reply]) call(h home, index int) (*rcl.Client, error) {
	row := &h.node.Row.Clients[index].Topic
	support, requestBuffer, replyBuffer := s.native()
	client, err := h.ros.NewClient(row, support)
	if err != nil {
		return nil, err
	}
	content := s.content(row)
	h.node.Clients[index] = &sender[Request]{
		fill: content.Request.Fill, buffer: requestBuffer, send: client.Call, pooled: h.pooled,
	}
	replies := &receiver[Reply]{buffer: replyBuffer, take: client.Take, pooled: h.pooled}
	h.set.AddClient(client, replies.handler(func(m *received[Reply]) error {
		h.node.OnReply(index, content.ReplyID(&m.value))
		return nil
	}))
	return client, nil
}
