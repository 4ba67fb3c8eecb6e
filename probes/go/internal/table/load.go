package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Load reads a table, and checks that its rows refer only to rows that exist.
func Load(path string) (*Table, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the table: %w", err)
	}
	var table Table
	if err := json.Unmarshal(text, &table); err != nil {
		return nil, fmt.Errorf("%s is no table: %w", path, err)
	}
	if len(table.Nodes) == 0 {
		return nil, errors.New("nodes: the table has none")
	}
	for _, node := range table.Nodes {
		if err := node.check(); err != nil {
			return nil, fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return &table, nil
}

func (n *Node) check() (err error) {
	within := func(field string, count int, indices ...int) {
		for _, index := range indices {
			if err == nil && (index < 0 || index >= count) {
				err = fmt.Errorf("%s names endpoint %d of %d", field, index, count)
			}
		}
	}
	for _, callback := range n.Callbacks {
		within("triggers", len(n.Subscriptions), callback.Triggers...)
		within("latest", len(n.Subscriptions), callback.Latest...)
		within("publish", len(n.Publishers), callback.Publish...)
		within("call", len(n.Clients), callback.Call...)
	}
	for _, ends := range [][]Service{n.Clients, n.Servers} {
		for _, end := range ends {
			if end.OverTopics() {
				within("publisher", len(n.Publishers), end.Publisher)
				within("subscription", len(n.Subscriptions), end.Subscription)
			}
		}
	}
	for _, server := range n.Servers {
		within("callback", len(n.Callbacks), server.Callback)
	}
	return err
}
