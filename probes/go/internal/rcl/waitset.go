package rcl

// #include "shim.h"
import "C"

import "unsafe"

// Handler serves an entity that is ready.
type Handler func() error

// members are a wait set's entities of one kind.
type members[T any] struct {
	entities []*T
	handlers []Handler
}

func (m *members[T]) add(entity *T, handler Handler) {
	m.entities, m.handlers = append(m.entities, entity), append(m.handlers, handler)
}

func (m *members[T]) count() C.size_t { return C.size_t(len(m.entities)) }

func (m *members[T]) inC(c *Context) **T {
	copied := allocate[*T](c, len(m.entities)+1)
	copy(copied, m.entities)
	return &copied[0]
}

// serve reads the set's own array, in which rcl has cleared what is not ready.
func (m *members[T]) serve(array **T) error {
	for index, ready := range unsafe.Slice(array, len(m.handlers)) {
		if ready != nil {
			if err := m.handlers[index](); err != nil {
				return err
			}
		}
	}
	return nil
}

// WaitSet waits for entities and runs their handlers. They are all added before Seal.
type WaitSet struct {
	owner         *Context
	timers        members[C.rcl_timer_t]
	subscriptions members[C.rcl_subscription_t]
	servers       members[C.rcl_service_t]
	clients       members[C.rcl_client_t]
	set           *C.rcl_wait_set_t
	members       *C.members_t
}

// NewWaitSet has no entities yet.
func (c *Context) NewWaitSet() (*WaitSet, error) {
	w := &WaitSet{owner: c, members: &allocate[C.members_t](c, 1)[0]}
	var err error
	w.members.wake, err = create(c, "creating a guard condition", C.rcl_get_zero_initialized_guard_condition(),
		func(guard *C.rcl_guard_condition_t) C.rcl_ret_t {
			return C.rcl_guard_condition_init(guard, c.context, C.rcl_guard_condition_get_default_options())
		},
		func(guard *C.rcl_guard_condition_t) C.rcl_ret_t { return C.rcl_guard_condition_fini(guard) })
	return w, err
}

// AddSubscription has the handler run whenever a message waits.
func (w *WaitSet) AddSubscription(s *Subscription, take Handler) {
	w.subscriptions.add(s.subscription, take)
}

// AddServer has the handler run whenever a request waits.
func (w *WaitSet) AddServer(s *Server, take Handler) { w.servers.add(s.service, take) }

// AddClient has the handler run whenever a reply waits.
func (w *WaitSet) AddClient(c *Client, take Handler) { w.clients.add(c.client, take) }

// AddTimer makes an rcl timer. tick is told the latest point of its schedule that has passed.
// Times are nanoseconds of CLOCK_MONOTONIC.
func (w *WaitSet) AddTimer(firstDue, period int64, tick func(due int64) error) error {
	timer, err := create(w.owner, "creating a timer", C.rcl_get_zero_initialized_timer(),
		func(timer *C.rcl_timer_t) C.rcl_ret_t {
			return C.shim_timer_init(timer, w.owner.clock, w.owner.context, C.int64_t(period))
		},
		func(timer *C.rcl_timer_t) C.rcl_ret_t { return C.rcl_timer_fini(timer) })
	if err != nil {
		return err
	}
	w.timers.add(timer, func() error {
		next := C.shim_timer_call(timer)
		if err := failure("calling a timer", next.fault); err != nil {
			return err
		}
		return tick(int64(next.value) - period)
	})
	return failure("aligning a timer", C.shim_timer_align(timer, C.int64_t(firstDue)))
}

// Seal makes rcl's wait set, which has a fixed size.
func (w *WaitSet) Seal() (err error) {
	w.members.timers, w.members.subscriptions = w.timers.inC(w.owner), w.subscriptions.inC(w.owner)
	w.members.services, w.members.clients = w.servers.inC(w.owner), w.clients.inC(w.owner)
	w.set, err = create(w.owner, "creating a wait set", C.rcl_get_zero_initialized_wait_set(),
		func(set *C.rcl_wait_set_t) C.rcl_ret_t {
			return C.rcl_wait_set_init(set, w.subscriptions.count(), 1, w.timers.count(), w.clients.count(),
				w.servers.count(), 0, w.owner.context, C.rcutils_get_default_allocator())
		},
		func(set *C.rcl_wait_set_t) C.rcl_ret_t { return C.rcl_wait_set_fini(set) })
	return err
}

// Pass serves each entity that is ready, once. With block it first waits for one, or for Wake.
func (w *WaitSet) Pass(block bool) error {
	var timeout C.int64_t
	if block {
		timeout = -1
	}
	outcome := C.shim_wait(w.set, w.members, timeout)
	if err := failure("waiting", outcome.fault); err != nil || outcome.value == 0 {
		return err
	}
	if err := w.timers.serve(w.set.timers); err != nil {
		return err
	}
	if err := w.subscriptions.serve(w.set.subscriptions); err != nil {
		return err
	}
	if err := w.servers.serve(w.set.services); err != nil {
		return err
	}
	return w.clients.serve(w.set.clients)
}

// Wake ends a wait, from any goroutine.
func (w *WaitSet) Wake() error {
	return check("waking a wait set", func() C.rcl_ret_t { return C.rcl_trigger_guard_condition(w.members.wake) })
}
