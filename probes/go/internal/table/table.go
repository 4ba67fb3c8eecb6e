// Package table holds one process's share of a graph. probes/core's table.hpp explains each field.
package table

// Topic is a topic or a service, with the QoS of one of its ends.
type Topic struct {
	Name             string `json:"name"`
	Type             string `json:"type"`
	Bytes            int    `json:"bytes"`
	Width            uint32 `json:"width"`
	Height           uint32 `json:"height"`
	Depth            int    `json:"depth"`
	Reliable         bool   `json:"reliable"`
	KeepAll          bool   `json:"keep_all"`
	TransientLocal   bool   `json:"transient_local"`
	ManualLiveliness bool   `json:"manual_liveliness"`
	Verify           bool   `json:"verify"`
}

// Endpoint is a publisher or a subscription.
type Endpoint struct {
	ID     uint32 `json:"id"`
	Topic  Topic  `json:"topic"`
	Peers  int    `json:"peers"`
	Barred int    `json:"barred"`
}

// Service is a client or a server.
type Service struct {
	ID           uint32 `json:"id"`
	Topic        Topic  `json:"topic"`
	Peers        int    `json:"peers"`
	Carrier      string `json:"carrier"`
	Callback     int    `json:"callback"`
	Publisher    int    `json:"publisher"`
	Subscription int    `json:"subscription"`
}

// OverTopics reports whether a publisher and a subscription of the node carry its calls.
func (s *Service) OverTopics() bool { return s.Carrier == "topics" }

// Callback is what a timer, messages or a request set off.
type Callback struct {
	ID              uint32 `json:"id"`
	Period          int64  `json:"period_ns"`
	Phase           int64  `json:"phase_ns"`
	Work            int64  `json:"work_ns"`
	Control         bool   `json:"control"`
	GarbageBytes    int    `json:"garbage_bytes"`
	LeakBytes       int    `json:"leak_bytes"`
	InheritSequence bool   `json:"inherit_sequence"`
	Triggers        []int  `json:"triggers"`
	Latest          []int  `json:"latest"`
	Publish         []int  `json:"publish"`
	Call            []int  `json:"call"`
}

// Node is one ROS node. Its rows refer to each other by index.
type Node struct {
	Name          string     `json:"name"`
	Publishers    []Endpoint `json:"publishers"`
	Subscriptions []Endpoint `json:"subscriptions"`
	Callbacks     []Callback `json:"callbacks"`
	Clients       []Service  `json:"clients"`
	Servers       []Service  `json:"servers"`
}

// Table is the whole file, less the settings of other stacks.
type Table struct {
	Namespace      string `json:"ros_namespace"`
	Executor       string `json:"executor"`
	TimerSlack     int64  `json:"timer_slack_ns"`
	LockMemory     bool   `json:"lock_memory"`
	LockThread     bool   `json:"lock_thread"`
	PoolMessages   bool   `json:"pool_messages"`
	Soak           bool   `json:"soak"`
	LogPerCallback bool   `json:"log_per_callback"`
	Spin           string `json:"spin"`
	SpinPeriod     int64  `json:"spin_period_ns"`
	ExitOn         string `json:"exit_on"`
	Nodes          []Node `json:"nodes"`
}
