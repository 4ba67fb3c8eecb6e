package load

import (
	"math"
	"sort"
)

const (
	samplesPerLink = 101
	sampleSeconds  = 0.01
	// Above this dot product two rotations are too close for slerp's division.
	nearlyParallel = 0.9995
)

type vector struct{ x, y, z float64 }

func (a vector) plus(b vector) vector   { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) times(k float64) vector { return vector{k * a.x, k * a.y, k * a.z} }
func (a vector) dot(b vector) float64   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vector) cross(b vector) vector {
	return vector{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x}
}

type quaternion struct {
	v vector
	w float64
}

func (a quaternion) plus(b quaternion) quaternion { return quaternion{a.v.plus(b.v), a.w + b.w} }
func (a quaternion) times(k float64) quaternion   { return quaternion{a.v.times(k), k * a.w} }
func (a quaternion) dot(b quaternion) float64     { return a.v.dot(b.v) + a.w*b.w }

func (a quaternion) then(b quaternion) quaternion {
	return quaternion{b.v.times(a.w).plus(a.v.times(b.w)).plus(a.v.cross(b.v)), a.w*b.w - a.v.dot(b.v)}
}

func (a quaternion) rotate(point vector) vector {
	twice := a.v.cross(point).times(2)
	return point.plus(twice.times(a.w)).plus(a.v.cross(twice))
}

func slerp(a, b quaternion, share float64) quaternion {
	cosine := a.dot(b)
	if cosine < 0 {
		b, cosine = b.times(-1), -cosine
	}
	if cosine > nearlyParallel {
		between := a.times(1 - share).plus(b.times(share))
		return between.times(1 / math.Sqrt(between.dot(between)))
	}
	angle := math.Acos(cosine)
	between := a.times(math.Sin((1 - share) * angle)).plus(b.times(math.Sin(share * angle)))
	return between.times(1 / math.Sin(angle))
}

type transform struct {
	translation vector
	rotation    quaternion
}

func (a transform) then(b transform) transform {
	return transform{a.translation.plus(a.rotation.rotate(b.translation)), a.rotation.then(b.rotation)}
}

// history is one link's transforms, in order of time.
type history [samplesPerLink]struct {
	time float64
	transform
}

func (h *history) fill(link int) {
	scale := float64(link + 1)
	for index := range h {
		sine, cosine := math.Sincos(2 * math.Pi * float64(index) / (samplesPerLink - 1))
		z, w := math.Sincos(0.2 * scale * sine / 2)
		h[index].time = float64(index) * sampleSeconds
		h[index].translation = vector{0.1 * scale * cosine, 0.1 * scale * sine, 0.05 * float64(link)}
		h[index].rotation = quaternion{vector{z: z}, w}
	}
}

func (h *history) at(time float64) transform {
	index := sort.Search(len(h)-2, func(index int) bool { return h[index+1].time > time })
	before, after := &h[index], &h[index+1]
	share := (time - before.time) / (after.time - before.time)
	return transform{
		before.translation.times(1 - share).plus(after.translation.times(share)),
		slerp(before.rotation, after.rotation, share),
	}
}
