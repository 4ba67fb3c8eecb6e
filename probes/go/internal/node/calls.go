package node

import (
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

// NumberCallsFrom sets each client's count, which starts at 0 otherwise.
func (n *Node) NumberCallsFrom(sequence uint32) {
	for client := range n.nextCalls {
		n.nextCalls[client] = sequence
	}
}

// OnRequest runs a server's callback, and then has replier prepare and send the reply.
func (n *Node) OnRequest(server int, id table.ID, replier Sender) error {
	row := &n.Row.Servers[server]
	n.note(record.Request, row.ID, id, 0)
	n.handle(record.Request, "request", id)
	serving := n.callbacks[row.Callback]
	if err := n.run(serving, serving.count(), nil); err != nil {
		return err
	}
	replier.Prepare(id)
	n.note(record.Answer, row.ID, id, 0)
	return replier.Send()
}

// OnReply takes the reply to one of a client's calls.
func (n *Node) OnReply(client int, id table.ID) {
	n.note(record.Reply, n.Row.Clients[client].ID, id, 0)
	n.handle(record.Reply, "reply", id)
}

func (n *Node) call(client int) error {
	row, sender := &n.Row.Clients[client], n.Clients[client]
	if row.OverTopics() {
		sender = n.Publishers[row.Publisher]
	}
	id := table.NewID(row.ID, n.nextCalls[client])
	n.nextCalls[client]++
	sender.Prepare(id)
	n.note(record.Call, row.ID, id, 0)
	return sender.Send()
}

// As in a ROS 2 service, all clients share one topic of replies, and each picks out its own.
func (n *Node) routeCarriedCalls() {
	for index := range n.Row.Servers {
		if server, row := index, &n.Row.Servers[index]; row.OverTopics() {
			n.subscriptions[row.Subscription].carried = func(id table.ID) error {
				return n.OnRequest(server, id, n.Publishers[row.Publisher])
			}
		}
	}
	for index := range n.Row.Clients {
		if client, row := index, &n.Row.Clients[index]; row.OverTopics() {
			n.subscriptions[row.Subscription].carried = func(id table.ID) error {
				if id.Sender() == row.ID {
					n.OnReply(client, id)
				}
				return nil
			}
		}
	}
}
