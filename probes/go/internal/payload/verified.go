package payload

import (
	"bytes"

	"rosbench/probe/internal/msg"
	"rosbench/probe/internal/table"
)

const (
	verifiedFrame = "verified"
	patternBytes  = 251
)

func verifiedHeader(id table.ID) msg.Header {
	return msg.Header{Stamp: header(id).Stamp, FrameID: verifiedFrame}
}

func patternedImu(id table.ID) msg.Imu {
	var values [37]float64
	for index := range values {
		values[index] = float64(id.Sequence()) + float64(index)/64
	}
	vector := func(at int) msg.Vector3 { return msg.Vector3{X: values[at], Y: values[at+1], Z: values[at+2]} }
	matrix := func(at int) [9]float64 { return *(*[9]float64)(values[at:]) }
	return msg.Imu{
		Header:                       verifiedHeader(id),
		Orientation:                  msg.Quaternion{X: values[0], Y: values[1], Z: values[2], W: values[3]},
		OrientationCovariance:        matrix(4),
		AngularVelocity:              vector(13),
		AngularVelocityCovariance:    matrix(16),
		LinearAcceleration:           vector(25),
		LinearAccelerationCovariance: matrix(28),
	}
}

func verifiedImage(topic *table.Topic) Content[msg.Image] {
	twice := make([]byte, 2*patternBytes)
	for index := range twice {
		twice[index] = byte(index % patternBytes)
	}
	period := func(id table.ID) []byte { return twice[id.Sequence()%patternBytes:][:patternBytes] }
	return Content[msg.Image]{
		Fill: func(m *msg.Image, id table.ID) { tile(shapeImage(m, verifiedHeader(id), topic), period(id)...) },
		ID:   func(m *msg.Image) table.ID { return idIn(&m.Header) },
		Intact: func(m *msg.Image) bool {
			return m.Header.FrameID == verifiedFrame && m.Encoding == "mono8" &&
				m.Width == topic.Width && m.Step == topic.Width && m.Height == topic.Height &&
				len(m.Data) == topic.Bytes && repeats(m.Data, period(idIn(&m.Header)))
		},
	}
}

func repeats(data, period []byte) bool {
	if len(data) <= len(period) {
		return bytes.HasPrefix(period, data)
	}
	return bytes.HasPrefix(data, period) && bytes.HasPrefix(data, data[len(period):])
}
