package payload

import (
	"rosbench/probe/internal/msg"
	"rosbench/probe/internal/table"
)

// Exchange is the content of one service's requests and replies.
type Exchange[Request, Reply any] struct {
	Request Content[Request]
	Answer  func(reply *Reply, request *Request)
	ReplyID func(reply *Reply) table.ID
}

// AddTwoInts adds 1 to the id.
func AddTwoInts(*table.Topic) Exchange[msg.AddTwoIntsRequest, msg.AddTwoIntsResponse] {
	return Exchange[msg.AddTwoIntsRequest, msg.AddTwoIntsResponse]{
		Request: Content[msg.AddTwoIntsRequest]{
			Fill: func(m *msg.AddTwoIntsRequest, id table.ID) { m.A, m.B = int64(id), 1 },
			ID:   func(m *msg.AddTwoIntsRequest) table.ID { return table.ID(m.A) },
		},
		Answer:  func(reply *msg.AddTwoIntsResponse, request *msg.AddTwoIntsRequest) { reply.Sum = request.A + request.B },
		ReplyID: func(reply *msg.AddTwoIntsResponse) table.ID { return table.ID(reply.Sum - 1) },
	}
}

// Echo's reply is as large as its request.
func Echo(service *table.Topic) Exchange[msg.Echo, msg.Echo] {
	fill := func(m *msg.Echo, id uint64, size int) {
		m.ID = id
		tile(msg.Resize(&m.Data, size), fillByte)
	}
	idOf := func(m *msg.Echo) table.ID { return table.ID(m.ID) }
	return Exchange[msg.Echo, msg.Echo]{
		Request: Content[msg.Echo]{
			Fill: func(m *msg.Echo, id table.ID) { fill(m, uint64(id), service.Bytes) },
			ID:   idOf,
		},
		Answer:  func(reply, request *msg.Echo) { fill(reply, request.ID, len(request.Data)) },
		ReplyID: idOf,
	}
}
