package rcl

/*
#include <rcl/event.h>
#include <rmw/qos_string_conversions.h>
#include "shim.h"
*/
import "C"

import (
	"unsafe"

	"rosbench/probe/internal/table"
)

func setQoS(qos *C.rmw_qos_profile_t, topic *table.Topic) {
	qos.depth = C.size_t(topic.Depth)
	if !topic.Reliable {
		qos.reliability = C.RMW_QOS_POLICY_RELIABILITY_BEST_EFFORT
	}
	if topic.KeepAll {
		qos.history = C.RMW_QOS_POLICY_HISTORY_KEEP_ALL
	}
	if topic.TransientLocal {
		qos.durability = C.RMW_QOS_POLICY_DURABILITY_TRANSIENT_LOCAL
	}
	if topic.ManualLiveliness {
		qos.liveliness = C.RMW_QOS_POLICY_LIVELINESS_MANUAL_BY_TOPIC
	}
}

// Publisher is the sending end of a topic.
type Publisher struct {
	owner     *Context
	publisher *C.rcl_publisher_t
}

// NewPublisher takes a message's type support.
func (n *Node) NewPublisher(topic *table.Topic, support unsafe.Pointer) (*Publisher, error) {
	options := C.rcl_publisher_get_default_options()
	setQoS(&options.qos, topic)
	made, err := create(n.owner, "creating a publisher", C.rcl_get_zero_initialized_publisher(),
		func(p *C.rcl_publisher_t) C.rcl_ret_t {
			typed := (*C.rosidl_message_type_support_t)(support)
			return C.rcl_publisher_init(p, n.node, typed, n.owner.text(topic.Name), &options)
		},
		func(p *C.rcl_publisher_t) C.rcl_ret_t { return C.rcl_publisher_fini(p, n.node) })
	return &Publisher{n.owner, made}, err
}

// Publish returns once the middleware has its own copy.
func (p *Publisher) Publish(message unsafe.Pointer) error {
	return failure("publishing", C.shim_publish(p.publisher, message))
}

// Matched counts the subscriptions.
func (p *Publisher) Matched() (int, error) {
	var count C.size_t
	err := check("counting subscriptions", func() C.rcl_ret_t {
		return C.rcl_publisher_get_subscription_count(p.publisher, &count)
	})
	return int(count), err
}

// Clashes watches for subscriptions that ask for more than it offers.
func (p *Publisher) Clashes() (*Clashes, error) {
	return newClashes(p.owner, func(event *C.rcl_event_t) C.rcl_ret_t {
		return C.rcl_publisher_event_init(event, p.publisher, C.RCL_PUBLISHER_OFFERED_INCOMPATIBLE_QOS)
	})
}

// Subscription is the receiving end of a topic.
type Subscription struct {
	owner        *Context
	subscription *C.rcl_subscription_t
}

// NewSubscription takes a message's type support.
func (n *Node) NewSubscription(topic *table.Topic, support unsafe.Pointer) (*Subscription, error) {
	options := C.rcl_subscription_get_default_options()
	setQoS(&options.qos, topic)
	made, err := create(n.owner, "creating a subscription", C.rcl_get_zero_initialized_subscription(),
		func(s *C.rcl_subscription_t) C.rcl_ret_t {
			typed := (*C.rosidl_message_type_support_t)(support)
			return C.rcl_subscription_init(s, n.node, typed, n.owner.text(topic.Name), &options)
		},
		func(s *C.rcl_subscription_t) C.rcl_ret_t { return C.rcl_subscription_fini(s, n.node) })
	return &Subscription{n.owner, made}, err
}

// Take reports whether there was a message.
func (s *Subscription) Take(message unsafe.Pointer) (bool, error) {
	return took(C.shim_take(s.subscription, message))
}

// Matched counts the publishers.
func (s *Subscription) Matched() (int, error) {
	var count C.size_t
	err := check("counting publishers", func() C.rcl_ret_t {
		return C.rcl_subscription_get_publisher_count(s.subscription, &count)
	})
	return int(count), err
}

// Clashes watches for publishers that offer less than it asks for.
func (s *Subscription) Clashes() (*Clashes, error) {
	return newClashes(s.owner, func(event *C.rcl_event_t) C.rcl_ret_t {
		return C.rcl_subscription_event_init(event, s.subscription, C.RCL_SUBSCRIPTION_REQUESTED_INCOMPATIBLE_QOS)
	})
}

// Clashes is the middleware's event of incompatible QoS, for one endpoint.
type Clashes struct {
	event *C.rcl_event_t
	// Policy names the one that clashed last, or is empty while Poll has found none.
	Policy string
}

func newClashes(c *Context, init func(*C.rcl_event_t) C.rcl_ret_t) (*Clashes, error) {
	made, err := create(c, "watching for incompatible QoS", C.rcl_get_zero_initialized_event(), init,
		func(event *C.rcl_event_t) C.rcl_ret_t { return C.rcl_event_fini(event) })
	return &Clashes{event: made}, err
}

// Poll asks the middleware, and does not wait.
func (c *Clashes) Poll() error {
	var status C.rmw_qos_incompatible_event_status_t
	err := check("reading the event of incompatible QoS", func() C.rcl_ret_t {
		if result := C.rcl_take_event(c.event, unsafe.Pointer(&status)); result != C.RCL_RET_EVENT_TAKE_FAILED {
			return result
		}
		return C.RCL_RET_OK
	})
	if status.total_count > 0 {
		if c.Policy = C.GoString(C.rmw_qos_policy_kind_to_str(status.last_policy_kind)); c.Policy == "" {
			c.Policy = "unknown"
		}
	}
	return err
}
