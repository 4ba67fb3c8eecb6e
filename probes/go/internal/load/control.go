package load

import (
	"encoding/binary"
	"fmt"
	"math"
	"syscall"
)

const (
	stiffness   = 100
	damping     = 20
	longestStep = 0.01 // seconds; a longer one would make the loop unstable
	stateBytes  = 56
)

// Controller is the control loop of docs/probe-contract.md. A step allocates nothing.
type Controller struct {
	period                     float64
	steps                      uint64
	links                      [3]history
	position, velocity, torque [2]float64
	sender, receiver           int
	datagram                   [stateBytes]byte
}

// NewController opens its two sockets, which last as long as the process. They are the system's
// own, because package net would wake its poller for each datagram.
func NewController(periodNanos int64) (*Controller, error) {
	c := &Controller{period: float64(periodNanos) / 1e9}
	for link := range c.links {
		c.links[link].fill(link)
	}
	if err := c.connect(); err != nil {
		return nil, fmt.Errorf("opening the control loop's sockets on 127.0.0.1: %w", err)
	}
	return c, nil
}

func (c *Controller) connect() (err error) {
	const kind = syscall.SOCK_DGRAM | syscall.SOCK_NONBLOCK | syscall.SOCK_CLOEXEC
	for _, socket := range []*int{&c.sender, &c.receiver} {
		if *socket, err = syscall.Socket(syscall.AF_INET, kind, 0); err != nil {
			return err
		}
	}
	if err := syscall.Bind(c.receiver, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	address, err := syscall.Getsockname(c.receiver)
	if err != nil {
		return err
	}
	return syscall.Connect(c.sender, address)
}

// Step returns the first joint's position, and whether a datagram was read back.
func (c *Controller) Step() (position float64, echoed bool) {
	time := math.Mod(float64(c.steps)*c.period, 1)
	target := c.links[0].at(time).then(c.links[1].at(time)).then(c.links[2].at(time)).translation
	step := math.Min(c.period, longestStep)
	for joint, goal := range [2]float64{math.Atan2(target.y, target.x), math.Hypot(target.x, target.y)} {
		c.torque[joint] = stiffness*(goal-c.position[joint]) - damping*c.velocity[joint]
		c.velocity[joint] += c.torque[joint] * step
		c.position[joint] += c.velocity[joint] * step
	}
	echoed = c.report()
	c.steps++
	return c.position[0], echoed
}

func (c *Controller) report() (echoed bool) {
	state := binary.LittleEndian.AppendUint64(c.datagram[:0], c.steps)
	for _, pair := range [...][2]float64{c.position, c.velocity, c.torque} {
		for _, value := range pair {
			state = binary.LittleEndian.AppendUint64(state, math.Float64bits(value))
		}
	}
	syscall.Write(c.sender, state) // a failure shows as a step without an echo
	for {
		if _, err := syscall.Read(c.receiver, c.datagram[:]); err != nil {
			return echoed
		}
		echoed = true
	}
}
