package ros

import (
	"fmt"

	"rosbench/probe/internal/rcl"
	"rosbench/probe/internal/table"
)

// link is an endpoint that has others to wait for.
type link struct {
	label   string
	peers   int
	matched func() (int, error)
	// Only where some of the others have QoS that it cannot match.
	clashes  *rcl.Clashes
	clashKey string
}

type topicEnd interface {
	Matched() (int, error)
	Clashes() (*rcl.Clashes, error)
}

// connect makes all of a node's endpoints.
func (s *Stack) connect(h home) error {
	row := h.node.Row
	for index, each := range row.Publishers {
		typed, err := lookUp(messageTypes, each.Topic.Type)
		if err != nil {
			return err
		}
		publisher, err := typed.advertise(h, index)
		if err == nil {
			err = s.addLink(publisher, each, row.Name+"'s publisher of ", "offered."+row.Name)
		}
		if err != nil {
			return err
		}
	}
	for index, each := range row.Subscriptions {
		typed, err := lookUp(messageTypes, each.Topic.Type)
		if err != nil {
			return err
		}
		subscription, err := typed.subscribe(h, index)
		if err == nil {
			err = s.addLink(subscription, each, row.Name+"'s subscription to ", "requested."+row.Name)
		}
		if err != nil {
			return err
		}
	}
	return s.connectServices(h)
}

func (s *Stack) connectServices(h home) error {
	row := h.node.Row
	for index, each := range row.Servers {
		if each.OverTopics() {
			continue
		}
		typed, err := lookUp(serviceTypes, each.Topic.Type)
		if err == nil {
			err = typed.serve(h, index)
		}
		if err != nil {
			return err
		}
	}
	for index, each := range row.Clients {
		if each.OverTopics() {
			continue
		}
		typed, err := lookUp(serviceTypes, each.Topic.Type)
		if err != nil {
			return err
		}
		client, err := typed.call(h, index)
		if err != nil {
			return err
		}
		label := row.Name + "'s client of " + each.Topic.Name
		s.links = append(s.links, link{label: label, peers: each.Peers, matched: client.Matched})
	}
	return nil
}

func lookUp[T any](types map[string]T, name string) (T, error) {
	found, known := types[name]
	if !known {
		return found, fmt.Errorf("this probe has no type %s", name)
	}
	return found, nil
}

func (s *Stack) addLink(end topicEnd, row table.Endpoint, whose, side string) (err error) {
	added := link{label: whose + row.Topic.Name, peers: row.Peers, matched: end.Matched}
	if row.Barred > 0 {
		added.clashKey = "incompatible." + side + "." + row.Topic.Name
		added.clashes, err = end.Clashes()
	}
	s.links = append(s.links, added)
	return err
}

// Unmatched describes the endpoints that are still waiting.
func (s *Stack) Unmatched() (found []string, err error) {
	for _, each := range s.links {
		if each.peers > 0 {
			matched, err := each.matched()
			if err != nil {
				return nil, err
			}
			if matched < each.peers {
				found = append(found, fmt.Sprintf("%s (%d of %d matched)", each.label, matched, each.peers))
			}
		}
		if each.clashes != nil {
			if err := each.clashes.Poll(); err != nil {
				return nil, err
			}
			if each.clashes.Policy == "" {
				found = append(found, each.label+" (no incompatible QoS reported)")
			}
		}
	}
	return found, nil
}
