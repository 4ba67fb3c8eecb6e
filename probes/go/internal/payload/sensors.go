package payload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"rosbench/probe/internal/msg"
	"rosbench/probe/internal/table"
)

// As in src/rosbench/model/message_types.py.
const (
	pointBytes     = 16
	rangeBytes     = 4
	jointBytes     = 40
	transformBytes = 96
)

const (
	radius       = 5
	float32Field = 7 // sensor_msgs/PointField's FLOAT32
)

func numbered(stem string, count int) []string {
	names := make([]string, count)
	for index := range names {
		names[index] = fmt.Sprintf("%s%04d", stem, index)
	}
	return names
}

// Imu is level and at rest, unless it is verified.
func Imu(topic *table.Topic) Content[msg.Imu] {
	content := Content[msg.Imu]{
		Fill: func(m *msg.Imu, id table.ID) { *m = msg.Imu{Header: header(id), Orientation: identity} },
		ID:   func(m *msg.Imu) table.ID { return idIn(&m.Header) },
	}
	if topic.Verify {
		content.Fill = func(m *msg.Imu, id table.ID) { *m = patternedImu(id) }
		content.Intact = func(m *msg.Imu) bool { return *m == patternedImu(idIn(&m.Header)) }
	}
	return content
}

// Image is grey, unless it is verified.
func Image(topic *table.Topic) Content[msg.Image] {
	if topic.Verify {
		return verifiedImage(topic)
	}
	return Content[msg.Image]{
		Fill: func(m *msg.Image, id table.ID) { tile(shapeImage(m, header(id), topic), fillByte) },
		ID:   func(m *msg.Image) table.ID { return idIn(&m.Header) },
	}
}

// shapeImage writes all but the pixels, and returns those.
func shapeImage(m *msg.Image, header msg.Header, topic *table.Topic) []byte {
	m.Header, m.Encoding = header, "mono8"
	m.Width, m.Step, m.Height = topic.Width, topic.Width, topic.Height
	return msg.Resize(&m.Data, topic.Bytes)
}

// CompressedImage is a small picture and then padding, which decoders pass over.
func CompressedImage(topic *table.Topic) Content[msg.CompressedImage] {
	picture, size := greyJPEG(), topic.Bytes
	if size < len(picture) {
		size = len(picture)
	}
	return Content[msg.CompressedImage]{
		Fill: func(m *msg.CompressedImage, id table.ID) {
			m.Header, m.Format = header(id), "jpeg"
			tile(msg.Resize(&m.Data, size), fillByte)
			copy(m.Data, picture)
		},
		ID: func(m *msg.CompressedImage) table.ID { return idIn(&m.Header) },
	}
}

// 16 by 16 grey pixels. Each Huffman table has one code, so the four blocks are one zero byte.
func greyJPEG() []byte {
	return bytes.Join([][]byte{
		{0xFF, 0xD8, 0xFF, 0xDB, 0, 67, 0}, bytes.Repeat([]byte{1}, 64),
		{0xFF, 0xC0, 0, 11, 8, 0, 16, 0, 16, 1, 1, 0x11, 0},
		{0xFF, 0xC4, 0, 20, 0x00, 1}, make([]byte, 16),
		{0xFF, 0xC4, 0, 20, 0x10, 1}, make([]byte, 16),
		{0xFF, 0xDA, 0, 8, 1, 1, 0, 0, 63, 0, 0, 0xFF, 0xD9},
	}, nil)
}

// PointCloud2 goes round a circle again and again.
func PointCloud2(topic *table.Topic) Content[msg.PointCloud2] {
	ring, points := ringOfPoints(), uint32(countOf(topic, pointBytes))
	var fields []msg.PointField
	for index, name := range []string{"x", "y", "z", "intensity"} {
		field := msg.PointField{Name: name, Offset: 4 * uint32(index), Datatype: float32Field, Count: 1}
		fields = append(fields, field)
	}
	return Content[msg.PointCloud2]{
		Fill: func(m *msg.PointCloud2, id table.ID) {
			m.Header, m.Fields, m.IsDense = header(id), append(m.Fields[:0], fields...), true
			m.Height, m.Width, m.PointStep, m.RowStep = 1, points, pointBytes, points*pointBytes
			tile(msg.Resize(&m.Data, int(m.RowStep)), ring...)
		},
		ID: func(m *msg.PointCloud2) table.ID { return idIn(&m.Header) },
	}
}

func ringOfPoints() (ring []byte) {
	const points = 360
	for index := 0.0; index < points; index++ {
		sine, cosine := math.Sincos(2 * math.Pi * index / points)
		for _, value := range []float64{radius * cosine, radius * sine, 0, 1} {
			ring = binary.LittleEndian.AppendUint32(ring, math.Float32bits(float32(value)))
		}
	}
	return ring
}

// LaserScan sees a circle.
func LaserScan(topic *table.Topic) Content[msg.LaserScan] {
	count := countOf(topic, rangeBytes)
	step := 2 * math.Pi / float64(count)
	return Content[msg.LaserScan]{
		Fill: func(m *msg.LaserScan, id table.ID) {
			m.Header, m.RangeMin, m.RangeMax = header(id), 0.1, 30
			m.AngleMin, m.AngleMax, m.AngleIncrement = -math.Pi, float32(math.Pi-step), float32(step)
			tile(msg.Resize(&m.Ranges, count), radius)
		},
		ID: func(m *msg.LaserScan) table.ID { return idIn(&m.Header) },
	}
}

// JointState has every joint at rest.
func JointState(topic *table.Topic) Content[msg.JointState] {
	names := numbered("joint_", countOf(topic, jointBytes))
	return Content[msg.JointState]{
		Fill: func(m *msg.JointState, id table.ID) {
			m.Header, m.Name = header(id), append(m.Name[:0], names...)
			for _, values := range [...]*[]float64{&m.Position, &m.Velocity, &m.Effort} {
				tile(msg.Resize(values, len(names)), 0)
			}
		},
		ID: func(m *msg.JointState) table.ID { return idIn(&m.Header) },
	}
}
